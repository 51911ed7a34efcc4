// Tables, their paging, and the small bars within them.

import { h } from "../dom.js";
import { hrefWith } from "../location.js";
import * as words from "../words.js";
import { empty } from "./basics.js";

/** A frame that scrolls sideways, and says so whenever a part is out of sight. */
export function scroller(content, kind = "") {
  const frame = h("div", { class: `scroll ${kind}` }, content);
  const hint = h("p", { class: "muted small more", hidden: true });
  const update = () => {
    const sides = [frame.scrollLeft > 1 && "left", frame.scrollWidth - frame.clientWidth - frame.scrollLeft > 1 && "right"].filter(Boolean);
    Object.assign(hint, { hidden: !sides.length, textContent: `There is more to the ${sides.join(" and ")}: scroll sideways.` });
  };
  frame.addEventListener("scroll", update);
  new ResizeObserver(update).observe(frame);
  return h("div", null, hint, frame);
}

/** Each column is [title, cell of a row, class]. */
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (row) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row)));
  const titles = columns.map(([title, , kind]) => h("th", { class: kind, scope: "col" }, title));
  return scroller(h("table", null, h("thead", null, h("tr", null, titles)), h("tbody", null, rows.map((row) => h("tr", null, cells(row))))));
}

/** One page of a list as a table, with links to those on either side. `name` holds the offset in the address. */
export function paged(columns, page, whenEmpty, name = "offset") {
  const pastTheEnd = ["The list ends before this page. ", h("a", { href: hrefWith({ [name]: null }) }, "Go to its start")];
  return [table(columns, page.items, page.total ? pastTheEnd : whenEmpty), pager(page, name)];
}

export function pager({ items, total, offset, limit }, name) {
  if (!items.length || items.length === total) return null;
  const link = (text, to) => h("a", { id: `${name}-${text}`, href: hrefWith({ [name]: to || null }) }, text);
  return h("nav", { class: "pager", "aria-label": "Paging" },
    h("span", { class: "muted" }, `${words.count(offset + 1)}–${words.count(Math.min(offset + limit, total))} of ${words.count(total)}`),
    offset > 0 && link("Previous", Math.max(0, offset - limit)),
    offset + limit < total && link("Next", offset + limit));
}

/** A stretch of a scale from 0 to 1, with a tick at `neutral`. The figures stand beside it, so it is only for the eye. */
export function bar(from, to, neutral, hue) {
  const [left, right] = [from, to].map((place) => 100 * Math.min(1, Math.max(0, place))).sort((a, b) => a - b);
  return h("span", { class: "bar", "aria-hidden": "true", style: `--neutral: ${100 * neutral}%` },
    h("span", { style: `left: ${left}%; width: ${right - left}%; background: var(--${hue})` }));
}
