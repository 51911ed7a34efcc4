// Boxes in columns, joined by lines, as SVG.

import { h, svg } from "../dom.js";
import * as words from "../words.js";
import { scroller } from "./tables.js";

export const [WIDTH, TOP, PITCH] = [680, 26, 66];
const BOX = 46;
const ruler = h("canvas").getContext("2d");

/** The height of a box's middle, where `among` boxes share the room of `rows`. */
export const middle = (place, among, rows) => TOP + PITCH * (place + (rows - among + 1) / 2);

export const frame = (rows, label, ...content) =>
  scroller(svg("svg", { class: "diagram", viewBox: `0 0 ${WIDTH} ${TOP + PITCH * rows}`, role: "group", "aria-label": label }, content));

export const columnTitle = ({ x, width }, title) => svg("text", { class: "second", x: x + width / 2, y: 14, "text-anchor": "middle" }, title);

/** It runs straight for the `lead` at its start and the `tail` at its end, where a label may be. */
export function edge(from, fromY, to, toY, { hue, width = 1.5, isFaint, lead = 0, tail = 0 }) {
  const [start, end] = [from.x + from.width, to.x];
  const [left, right] = [start + lead, end - tail];
  const bend = (left + right) / 2;
  return svg("path", { d: `M${start} ${fromY}H${left}C${bend} ${fromY} ${bend} ${toY} ${right} ${toY}H${end}`, "stroke-width": width, style: `--hue: var(--${hue})`, class: isFaint && "faint" });
}

export function box({ x, width }, y, hue, title, detail = "") {
  const line = (text, size, attributes) => svg("text", { x: x + 8, "font-size": size, ...attributes }, fitted(text, size, width - 16));
  return svg("g", { style: `--hue: var(--${hue})` },
    svg("title", null, `${title}\n${detail}`),
    svg("rect", { x, y: y - BOX / 2, width, height: BOX, rx: 7 }),
    line(title, 12.5, { y: detail ? y - 3 : y + 4 }),
    line(detail, 11, { class: "second", y: y + 13 }));
}

/** Each layer is [title, boxes], and each box has a `key`, the keys that it comes `from`, a `hue`, a `title`, and perhaps a `detail` and an `href`. */
export function layered(label, layers) {
  const shown = layers.filter(([, boxes]) => boxes.length);
  const [rows, gap] = [Math.max(...shown.map(([, boxes]) => boxes.length)), 44];
  const width = Math.min(240, (WIDTH - 2 - gap * (shown.length - 1)) / shown.length);
  const columns = shown.map((_, at) => ({ x: 1 + (at * (WIDTH - 2 - width)) / Math.max(1, shown.length - 1), width }));
  const placed = shown.flatMap(([, boxes], at) => boxes.map((each, place) => ({ ...each, column: columns[at], y: middle(place, boxes.length, rows) })));
  const edges = placed.map((to) => placed.filter(({ key, column }) => to.from?.includes(key) && column.x < to.column.x).map((from) => edge(from.column, from.y, to.column, to.y, to)));
  const boxes = placed.map((each) => {
    const drawn = box(each.column, each.y, each.hue, each.title, each.detail);
    return each.href ? svg("a", { href: each.href }, drawn) : drawn;
  });
  return frame(rows, label, shown.map(([title], at) => columnTitle(columns[at], title)), edges, boxes);
}

function fitted(text, size, room) {
  ruler.font = `${size}px system-ui, sans-serif`;
  let length = Math.min(text.length, 80);
  while (ruler.measureText(words.shortened(text, length)).width > room) length--;
  return words.shortened(text, length);
}
