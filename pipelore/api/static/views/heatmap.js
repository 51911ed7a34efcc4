import { at, get, getAll } from "../api.js";
import { h } from "../dom.js";
import { href } from "../location.js";
import { card, empty, heading, note, taskLink } from "../parts/basics.js";
import { isClear } from "../parts/network.js";
import { paged, scroller } from "../parts/tables.js";
import * as words from "../words.js";

const FULL_COLOUR_LIFT = 0.35;
const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export default async function heatmap({ query }) {
  const [suits, patterns, known] = await Promise.all([getAll("/suits"), getAll("/patterns"), getAll("/nodes", { kind: "algorithm" })]);
  const chosen = suits.find((suit) => suit.algorithm === query.get("algorithm") && suit.pattern === query.get("pattern"));
  const title = heading("Which algorithms suit which patterns",
    "Each cell is how much less regret the algorithm has on tasks with the pattern than on the others. Green suits it and orange does not. A cell has no colour if its 95% interval includes zero, as it may then be noise.");
  if (!suits.length) return [title, card(null, empty("A cell needs five families of tasks with its pattern and five without. Solve or ingest more tasks."))];

  const algorithms = [...new Set(suits.map((suit) => suit.algorithm))];
  const byPattern = Map.groupBy(suits, (suit) => suit.pattern);
  const rows = patterns.filter(({ name }) => byPattern.has(name)).map(({ name, meaning }) =>
    h("tr", null,
      h("th", { scope: "row", title: meaning }, name),
      algorithms.map((algorithm) => h("td", null, cell(byPattern.get(name).find((suit) => suit.algorithm === algorithm), chosen)))));
  const grid = h("table", { class: "heat", style: `--columns: ${algorithms.length}`, onkeydown: move },
    h("thead", null, h("tr", null, h("td"), algorithms.map((name) => h("th", { scope: "col" }, words.algorithm(name))))), h("tbody", null, rows));
  // The grid is one stop for the Tab key, and the arrows move within it.
  (grid.querySelector("[aria-current]") ?? grid.querySelector("a"))?.setAttribute("tabindex", 0);
  const meaning = patterns.find(({ name }) => name === chosen?.pattern)?.meaning;
  const aside = chosen ? await behind(chosen, meaning, query) : card("The tasks behind a cell", empty("Choose a cell. The arrow keys move between them."));
  const reveal = (element) => element.scrollIntoView({ block: "nearest" });
  if (chosen) setTimeout(() => [grid.querySelector("[aria-current]"), aside.querySelector("h2")].forEach(reveal), 50);
  const lacking = [...known.filter(({ id }) => !algorithms.includes(id)).map(({ id }) => words.algorithm(id)), ...patterns.filter(({ name }) => !byPattern.has(name)).map(({ name }) => name)];
  const left = lacking.length > 0 && note(`A cell needs five families of tasks with its pattern and five without. So these have none: ${lacking.join(", ")}.`);
  return [title, card(null, scroller(grid, "heat-frame"), left), aside];
}

function cell(suit, chosen) {
  if (!suit) return null;
  const { algorithm, pattern, lift } = suit;
  const strength = Math.min(1, Math.abs(lift) / FULL_COLOUR_LIFT) * (isClear(suit) ? 48 : 0) + (isClear(suit) ? 12 : 0);
  return h("a", {
    id: `cell-${algorithm}-${pattern}`, href: href("/heatmap", { algorithm, pattern }), tabindex: -1,
    class: isClear(suit) && "clear", "aria-current": suit === chosen && "true",
    "aria-label": `${words.algorithm(algorithm)} on ${pattern}: ${words.signed(lift)}${isClear(suit) ? "" : ", which may be noise"}`,
    style: `background: color-mix(in srgb, var(--${lift > 0 ? "pipeline" : "bad"}) ${strength}%, transparent)`,
  }, words.signed(lift));
}

function move(event) {
  if (!Object.hasOwn(MOVES, event.key)) return;
  event.preventDefault();
  const [down, right] = MOVES[event.key];
  const from = event.target.closest("td");
  let [row, column] = [from.parentElement.rowIndex, from.cellIndex];
  for (let next; (next = event.currentTarget.rows[(row += down)]?.cells[(column += right)]); ) {
    if (next.querySelector("a")) return next.querySelector("a").focus();
  }
}

async function behind({ algorithm, pattern, lift, interval, tasks, families }, meaning, query) {
  const page = await get(at`/suits/${algorithm}/${pattern}/tasks`, { offset: query.get("offset"), limit: 12, worst_first: lift < 0 });
  return card(`${words.algorithm(algorithm)} on ${pattern} tasks`,
    h("p", { class: "small" },
      `${words.signed(lift)} (${interval.map(words.signed).join(" to ")}), from ${words.counted(tasks, "task")} in ${words.counted(families, "family", "families")}. The pattern: ${meaning}.`),
    paged([["Task", (row) => taskLink(row.task, row.name), "words"], ["Lead", (row) => words.signed(row.advantage), "number"]], page, "These tasks have been forgotten."),
    note(`Its ${lift < 0 ? "worst" : "best"} tasks come first. Its lead is the mean regret of all the task's pipelines, less that of the algorithm's.`));
}
