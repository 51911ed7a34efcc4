// The address lists the expanded nodes, each as open=SHOWN:KIND:ID. The last is the one inspected.

import { at, get, getAll } from "../api.js";
import { h, library, put } from "../dom.js";
import { current, href } from "../location.js";
import { aside, card, empty, facts, failure, heading, link, live, note, patterns } from "../parts/basics.js";
import { field } from "../parts/controls.js";
import { canvas, keyOf, overviewOf } from "../parts/network.js";
import { pager } from "../parts/tables.js";
import * as words from "../words.js";

const STEP = 20;
const MOST_SHOWN = 100;
const MOST_OPEN = 5;
const KINDS = ["task", "table", "pattern", "pipeline", "operator", "algorithm", "run", "column", "concept", "recipe"];

const opened = () => current().query.getAll("open").slice(-MOST_OPEN).map((entry) => {
  const [shown, kind, ...id] = entry.split(":");
  return { shown: Math.min(Number(shown) || STEP, MOST_SHOWN), kind, id: id.join(":") };
});
const linkTo = (open) => href("/explore", { open: open.slice(-MOST_OPEN).map((each) => `${each.shown}:${keyOf(each)}`) });

function expanding(node, shown) {
  const known = opened().find((each) => keyOf(each) === keyOf(node));
  return linkTo([...opened().filter((each) => keyOf(each) !== keyOf(node)), { ...node, shown: shown ?? known?.shown ?? STEP }]);
}

const dot = (kind) => h("span", { class: "dot", style: `--hue: var(--${kind})` });

const nameOf = (node) => (node.kind === "algorithm" ? words.algorithm(node.id) : node.label);

const nodeList = (entries) => h("ul", { class: "nodes" }, entries.map(([node, to, remark]) =>
  h("li", null, h("a", { href: to }, dot(node.kind), h("div", null, words.shortened(nameOf(node), 60), aside(remark, node.within && ` of ${node.within}`))))));

export default async function explore({ signal, onQuery }) {
  const [suits, known] = await Promise.all([getAll("/suits"), getAll("/patterns"), library("vis-network.js")]);
  const overview = overviewOf(suits);
  const drawing = canvas((node) => (location.hash = expanding(node)), signal);
  const inspector = h("section", { class: "card", tabindex: -1, "aria-label": "Inspector" });
  const nothing = empty("There is no overview until five families of tasks show a pattern. Search for a node to begin.");
  const results = live(matches);
  const search = field("q", { label: "Search for any node", type: "search", maxlength: 200, placeholder: "A task, pipeline, column…", onchange: results.reload });
  let [latest, inspectedKey] = [0, null];

  async function show() {
    const [turn, open] = [++latest, opened()];
    try {
      const expansions = await Promise.all(open.map(expansionOf));
      const inspected = open.length ? await inspect(expansions.at(-1), known) : introduction(overview);
      if (turn !== latest) return;
      put(inspector, inspected);
      const key = open.length ? keyOf(open.at(-1)) : null;
      if (key !== inspectedKey) inspector.scrollTop = 0;
      inspectedKey = key;
      nothing.hidden = open.length > 0 || overview.nodes.length > 0;
      drawing.hidden = !nothing.hidden;
      drawing.draw(open.length ? { expansions } : { overview });
    } catch (error) {
      if (turn !== latest) return;
      nothing.hidden = true;
      put(inspector, failure(error), h("a", { href: "#/explore" }, "Back to the overview"));
    }
  }
  onQuery(async (query) => {
    const paging = results.contains(document.activeElement) && query.has("q") && document.activeElement.id;
    search.control.value = query.get("q") ?? "";
    await Promise.all([results.reload(), show()]);
    (paging ? (document.getElementById(paging) ?? search.control) : inspector).focus({ preventScroll: true });
  });
  addEventListener("themechange", show, { signal });
  await Promise.all([show(), results.ready]);

  const stroke = (hue, text, style = "") => h("span", null, h("span", { class: `stroke ${style}`, style: `--hue: var(--${hue})` }), text);
  const legend = h("div", { class: "legend" },
    KINDS.map((kind) => h("span", null, dot(kind), kind)), stroke("good", "suits, helps, or near the best"), stroke("bad", "does not suit, or loses", "dashed"),
    stroke("table", "no clear effect"));
  return [
    heading("Explore the graph", `Click a node to expand it. The last ${MOST_OPEN} stay open. Drag to move, and scroll to zoom.`),
    h("div", { class: "with-aside explorer" }, card(null, drawing, nothing, drawing.hint, legend), h("aside", null, card(null, search, results), inspector)),
  ];
}

async function matches() {
  const q = current().query.get("q");
  if (!q) return null;
  const page = await get("/nodes", { q, offset: current().query.get("offset"), limit: 8 });
  return [
    nodeList(page.items.map((node) => [node, linkTo([{ ...node, shown: STEP }]), node.kind])),
    page.total ? pager(page, "offset") : h("p", { class: "muted small", role: "status" }, "No node matches."),
  ];
}

async function expansionOf({ kind, id, shown }) {
  const path = at`/nodes/${kind}/${id}`;
  const [node, page] = await Promise.all([get(path), get(`${path}/neighbours`, { limit: shown })]);
  return { node, ...page };
}

function introduction({ nodes }) {
  return [
    h("h2", null, "Overview"),
    note("Each pattern is joined to the algorithm that it helps most and the one that it hurts most, where that is beyond doubt. ", link("The heat map has every pair.", "/heatmap")),
    nodeList(nodes.map((node) => [node, expanding(node), node.kind])),
  ];
}

async function inspect({ node, items, total }, knownPatterns) {
  const hasMore = items.length < total && items.length < MOST_SHOWN;
  return [
    note(dot(node.kind), node.kind, node.within && ` of ${node.within}`),
    h("h2", null, nameOf(node)),
    await details(node, knownPatterns),
    h("h3", { role: "status" }, `Neighbours: ${items.length} of ${words.count(total)} shown`),
    nodeList(items.map((each) => [each.node, expanding(each.node), each.note || each.node.kind])),
    items.length < total && !hasMore && note(`At most ${MOST_SHOWN} neighbours are shown. Search for any other by its name.`),
    h("div", { class: "row small" },
      hasMore && h("a", { class: "button", href: expanding(node, items.length + STEP) }, "Show more"),
      opened().length > 1 && h("a", { class: "button", href: linkTo(opened().slice(0, -1)) }, "Collapse"),
      h("a", { class: "button", href: "#/explore" }, "Overview")),
  ];
}

async function details({ kind, id }, knownPatterns) {
  const page = (text, path, values) => h("p", null, link(text, path, values));
  if (kind === "task") {
    const task = await get(at`/tasks/${id}`);
    const shown = [["Problem", task.problem], ["Rows", words.count(task.rows)], ["Outcomes", task.outcomes], ["Patterns", task.patterns.length > 0 && patterns(task.patterns)]];
    return [facts(shown), page("Open the task's page", at`/tasks/${id}`)];
  }
  if (kind === "pipeline") {
    const found = await get(at`/pipelines/${id}`);
    return [facts([["Tasks", found.tasks], ["Wins", found.wins], ["Mean regret", words.regret(found)]]), page("Open the pipeline's page", at`/pipelines/${id}`)];
  }
  if (kind === "run") {
    const run = await get(at`/runs/${id}`);
    return facts([[words.metric(run.metric), words.score(run.score)], ["Budget", run.budget && words.seconds(run.budget)], ["Seed", run.seed]]);
  }
  if (kind === "pattern") return [facts([["Means", knownPatterns.find(({ name }) => name === id)?.meaning]]), page("List its tasks", "/tasks", { pattern: id })];
  if (kind === "recipe" || kind === "concept") return page("See what helps, with the tasks behind it", "/features", { [kind]: id });
  return kind === "algorithm" && page("List its pipelines", "/pipelines", { algorithm: id });
}
