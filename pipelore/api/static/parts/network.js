// The explorer's drawing. It is a canvas, so the inspector's lists are its keyboard.

import { colour, h, put } from "../dom.js";
import * as words from "../words.js";

const ROW = 52;
const SIDE = 290;
const NARROW = 640;
const TIGHT_ROW = 30;
const COLUMN = 270;
const NODES_PER_COLUMN = 20;
const LONGEST_LABEL = 24;

export const isClear = ({ interval: [low, high] }) => low > 0 || high < 0;
export const keyOf = ({ kind, id }) => `${kind}:${id}`;

/** Algorithms down the middle, and on either side the patterns, near the algorithms that they help. */
export function overviewOf(suits) {
  const edges = [...Map.groupBy(suits.filter(isClear), (suit) => suit.pattern).values()].flatMap((group) => {
    const ranked = group.toSorted((a, b) => b.lift - a.lift);
    return [ranked[0].lift > 0 && ranked[0], ranked.at(-1).lift < 0 && ranked.at(-1)].filter(Boolean);
  });
  const algorithms = [...new Set((edges.length ? edges : suits).map((suit) => suit.algorithm))].sort();
  const height = (pattern) => {
    const own = edges.filter((suit) => suit.pattern === pattern).map((suit) => algorithms.indexOf(suit.algorithm));
    return own.reduce((sum, place) => sum + place, 0) / own.length || 0;
  };
  const patterns = [...new Set((edges.length ? edges : suits).map((suit) => suit.pattern))].sort((a, b) => height(a) - height(b));
  const xs = innerWidth < NARROW ? [0.7 * SIDE] : [-SIDE, SIDE];
  const span = Math.max(ROW * algorithms.length, ((xs.length > 1 ? ROW : 0.7 * ROW) * patterns.length) / xs.length);
  const column = (kind, ids, x) => ids.map((id, place) => ({ kind, id, label: id, x, y: span * ((place + 0.5) / ids.length - 0.5) }));
  const sides = xs.map((x, side) => column("pattern", patterns.filter((_, place) => place % xs.length === side), x));
  return { nodes: [...column("algorithm", algorithms, 0), ...sides.flat()], edges };
}

/** An element whose `draw` shows the overview or some expansions. One address gives one picture. */
export function canvas(onChoice, signal) {
  const element = h("div", { class: "canvas", role: "img", "aria-label": "The graph. The inspector lists the same nodes." });
  const hint = h("p", { class: "muted small more" });
  const network = new vis.Network(element, {}, {
    nodes: { shape: "box", font: { face: "system-ui, sans-serif", size: 14 }, labelHighlightBold: false },
    edges: { smooth: { type: "cubicBezier", forceDirection: "horizontal", roundness: 0.6 }, chosen: false },
    interaction: { hover: true },
    physics: false,
  });
  let [shown, inspected] = [new Map(), null];
  const fit = () => {
    const boxes = [...shown.values()];
    const room = Math.max(element.clientWidth, 1.1 * COLUMN);
    // The last columns that fit, but never so far right that the inspected node is left out.
    const left = inspected && Math.min(inspected.x, Math.max(...boxes.map(({ x }) => x)) - room);
    const latest = boxes.filter(({ x }) => !inspected || (x >= left && x <= left + room));
    network.fit({ nodes: latest.map(({ id }) => id), maxZoomLevel: 1.1 });
  };
  let outOfSight = 0;
  network.on("afterDrawing", () => {
    const isSeen = ({ x, y }) => x >= 0 && y >= 0 && x <= element.clientWidth && y <= element.clientHeight;
    const count = [...shown.values()].filter((each) => !isSeen(network.canvasToDOM(each))).length;
    if (count === outOfSight) return;
    outOfSight = count;
    put(hint, count > 0 && [`${words.counted(count, "node is", "nodes are")} out of sight. `, h("button", { class: "choice", onclick: () => network.fit() }, "Show all")]);
  });
  network.on("click", ({ nodes: [key] }) => key && onChoice(shown.get(key).node));
  network.on("hoverNode", () => (element.style.cursor = "pointer"));
  network.on("blurNode", () => (element.style.cursor = ""));
  network.on("resize", () => requestAnimationFrame(fit));
  signal.addEventListener("abort", () => network.destroy());
  Object.assign(element, { network, hint });

  element.draw = ({ overview, expansions }) => {
    let edges;
    [shown, edges] = overview ? ofOverview(overview) : ofExpansions(expansions);
    inspected = expansions && shown.get(keyOf(expansions.at(-1).node));
    network.setData({ nodes: [...shown.values()], edges });
    fit();
  };
  return element;
}

function box(node, x, y, isOpen, more) {
  const label = node.kind === "algorithm" ? words.algorithm(node.id) : words.modelAndSteps(node.label)[0];
  const plain = { background: colour(isOpen ? node.kind : "card"), border: colour(node.kind) };
  const color = { ...plain, hover: plain, highlight: plain };
  const font = { color: colour(isOpen ? "on-accent" : "text") };
  return { id: keyOf(node), node, x, y, label: words.shortened(label, LONGEST_LABEL), color, font, borderWidth: 2, ...more };
}

function line(from, to, tone, more) {
  return { from, to, dashes: tone === "bad", color: { color: colour(tone), opacity: tone === "table" ? 0.45 : 0.8 }, ...more };
}

function ofOverview({ nodes, edges }) {
  const boxes = nodes.map((node) => box(node, node.x, node.y, false, { margin: 8 }));
  const lines = edges.map(({ algorithm, pattern, lift }) =>
    line(`algorithm:${algorithm}`, `pattern:${pattern}`, lift > 0 ? "good" : "bad", { width: 1 + 7 * Math.abs(lift) }));
  return [new Map(boxes.map((each) => [each.id, each])), lines];
}

/** Each expansion adds columns on the right, so that labels never overlap. */
function ofExpansions(expansions) {
  const open = new Set(expansions.map(({ node }) => keyOf(node)));
  const [shown, lines] = [new Map(), new Map()];
  let columns = 0;
  const addColumns = (nodes) => {
    const fresh = [...new Map(nodes.map((node) => [keyOf(node), node])).values()].filter((node) => !shown.has(keyOf(node)));
    columns += Math.ceil(fresh.length / NODES_PER_COLUMN);
    // From the right, so that what "Show more" adds is next to its node.
    for (let column = columns - 1; fresh.length; column--) {
      fresh.splice(0, NODES_PER_COLUMN).forEach((node, place, { length }) =>
        shown.set(keyOf(node), box(node, COLUMN * column, TIGHT_ROW * (place - (length - 1) / 2), open.has(keyOf(node)))));
    }
  };
  for (const { node, items } of expansions) {
    // A node that is further back moves up to its new neighbours.
    if (shown.get(keyOf(node))?.x < COLUMN * (columns - 1)) shown.delete(keyOf(node));
    addColumns([node]);
    addColumns(items.map((each) => each.node));
    for (const each of items) {
      const ends = [keyOf(node), keyOf(each.node)];
      lines.set(`${ends.toSorted()}`, line(...ends, toneOf(each)));
    }
  }
  return [shown, [...lines.values()]];
}

function toneOf({ type, value, effect }) {
  if (effect) return { helps: "good", hurts: "bad", unclear: "table" }[effect];
  if (type === "TRIED" && value !== null) return value <= 0.1 ? "good" : value === 1 ? "bad" : "table";
  return "table";
}
