import { download, get, getAll } from "../api.js";
import { h } from "../dom.js";
import { current, hrefWith, queryOf } from "../location.js";
import { action, aside, card, chip, heading, link, live, patterns, taskLink } from "../parts/basics.js";
import { choicesOf, field } from "../parts/controls.js";
import { paged } from "../parts/tables.js";
import * as words from "../words.js";

const FILTERS = ["q", "own", "problem", "pattern", "source", "family"];

function filters() {
  const given = Object.fromEntries([...FILTERS, "sort", "descending"].map((name) => [name, current().query.get(name)]));
  // A search has an order of its own.
  return { ...given, sort: given.sort ?? (given.q ? null : "latest") };
}

export default async function tasks() {
  const list = live(rows);
  const [stats, known] = await Promise.all([get("/stats"), getAll("/patterns"), list.ready]);
  const [outlet, onchange] = [h("div"), list.reload];
  const choice = (label, name, values) => field(name, { label, choices: choicesOf("Any", values), onchange });
  return [
    heading("Tasks", `${words.counted(stats.tasks, "task")} on ${words.counted(stats.tables, "table")}, in ${words.counted(stats.families, "family", "families")}. Your own come first.`),
    card(null,
      h("div", { class: "row", role: "search" },
        field("q", { label: "Search", type: "search", placeholder: "A name, a family or a pattern", maxlength: 200, wide: true, onchange }),
        field("own", { label: "Whose", choices: [["", "Anyone's"], ["true", "Yours"], ["false", "Starter knowledge"]], onchange }),
        choice("Problem", "problem", [...words.PROBLEMS, "classification", "unknown"]),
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
    const isOn = wanted.sort === sort;
    const descending = isOn && !wanted.descending ? "true" : null;
    // The latest come first, which is downwards in time.
    const arrow = Boolean(wanted.descending) === (sort === "latest") ? " ↑" : " ↓";
    return h("a", { id: `sort-${sort}`, href: hrefWith({ sort, descending, offset: null }) }, title, isOn && arrow);
  };
  const family = wanted.family && h("p", null, "The family ", h("b", null, page.items[0]?.family_name ?? wanted.family), ". ", h("a", { href: hrefWith({ family: null, offset: null }) }, "Show all families"));
  const named = (task) => [taskLink(task.id, task.name), task.own && [" ", chip("yours", "good")], aside(task.best_description && `Best: ${task.best_description.split(/ \(| after /)[0]}`)];
  return [family, paged([
    [sorting("Task", "name"), named, "words name"],
    [sorting("Source", "source"), (task) => words.shortened(task.sources.join(", "), 60), "source"],
    [sorting("Last run", "latest"), (task) => (task.last_run ? words.time(task.last_run) : "–"), "number"],
    [sorting("Problem", "problem"), (task) => task.problem],
    [sorting("Rows", "rows"), (task) => words.count(task.rows), "number"],
    [sorting("Columns", "columns"), (task) => words.count(task.columns), "number"],
    [sorting("Outcomes", "outcomes"), (task) => words.count(task.outcomes), "number"],
    ["Patterns", (task) => patterns(task.patterns)],
  ], page, isFiltered
    ? ["No task matches. ", link("Clear the filters", "/tasks")]
    : ["The graph holds no task yet. ", link("Run on a table", "/"), " or ", link("bring in past work", "/ingest"), " to add the first."])];
}
