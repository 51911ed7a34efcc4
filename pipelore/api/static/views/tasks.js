import { download, get, getAll } from "../api.js";
import { h } from "../dom.js";
import { current, hrefWith, queryOf } from "../location.js";
import { action, card, field, heading, live, paged, patterns, taskLink } from "../parts.js";
import * as words from "../words.js";

const FILTERS = ["q", "problem", "pattern", "source", "family"];

const filters = () => Object.fromEntries([...FILTERS, "sort", "descending"].map((name) => [name, current().query.get(name)]));

export default async function tasks() {
  const list = live(rows);
  const [stats, known] = await Promise.all([get("/stats"), getAll("/patterns"), list.ready]);
  const outlet = h("div");
  const choice = (label, name, values) => field(label, name, { choices: [["", "Any"], ...values.map((value) => [value, value])], onchange: list.reload });
  return [
    heading("Tasks", `${words.counted(stats.tasks, "task")} on ${words.counted(stats.tables, "table")}, in ${words.counted(stats.families, "family", "families")}.`),
    card(null,
      h("div", { class: "row", role: "search" },
        field("Search", "q", { type: "search", placeholder: "A name, a family or a pattern", maxlength: 200, wide: true, onchange: list.reload }),
        choice("Problem", "problem", ["binary", "multiclass", "regression", "classification", "unknown"]),
        choice("Pattern", "pattern", known.map((pattern) => pattern.name)),
        choice("Source", "source", Object.keys(stats.sources)),
        action("Download CSV", () => download(`/tasks.csv?${queryOf(filters())}`), outlet)),
      outlet, list),
  ];
}

async function rows() {
  const wanted = filters();
  const page = await get("/tasks", { ...wanted, offset: current().query.get("offset"), limit: 25 });
  const isFiltered = FILTERS.some((name) => wanted[name]);
  const sorting = (title, sort) => {
    const isOn = (wanted.sort ?? "name") === sort;
    const descending = isOn && !wanted.descending ? "true" : null;
    return h("a", { id: `sort-${sort}`, href: hrefWith({ sort, descending, offset: null }) }, title, isOn && (wanted.descending ? " ↓" : " ↑"));
  };
  return paged([
    [sorting("Task", "name"), (task) => taskLink(task.id, task.name), "words name"],
    [sorting("Problem", "problem"), (task) => task.problem, "optional"],
    [sorting("Rows", "rows"), (task) => words.count(task.rows), "number"],
    [sorting("Columns", "columns"), (task) => words.count(task.columns), "number optional"],
    [sorting("Outcomes", "outcomes"), (task) => words.count(task.outcomes), "number"],
    ["Patterns", (task) => patterns(task.patterns), "optional"],
    ["Best model", (task) => task.best_description?.split(/ \(| after /)[0], "words optional"],
  ], page, isFiltered
    ? ["No task matches. ", h("a", { href: "#/tasks" }, "Clear the filters")]
    : ["The graph holds no task yet. ", h("a", { href: "#/" }, "Run on a table"), " to add the first."]);
}
