import { at, get, post } from "../api.js";
import { h, put } from "../dom.js";
import { current, href, remember } from "../location.js";
import { action, card, failure, field, finding, heading, live, loading, notice, patterns } from "../parts.js";
import * as words from "../words.js";
import { why } from "./why.js";

const READING = ["kind", "sheet"];
const RARE = ["group", "time", "weight", "drop", "positive", ...READING];
const OPTIONS = ["target", "problem", "metric", ...RARE];
const RUNNING = ["single", "whole_budget", "goal", "max_latency"];
const METRICS = ["roc_auc", "average_precision", "log_loss", "accuracy", "balanced_accuracy", "f1", "rmse", "mae", "rmsle", "r2"];
const UNUSABLE = ["identifier", "constant"];

// A file cannot be kept in the address, so it is kept here while other pages are visited.
let file = null;
let lastOptions = {};

const options = (names = OPTIONS) => Object.fromEntries(names.map((name) => [name, current().query.getAll(name)]));

export default async function recommend() {
  if (file && !current().query.size) remember(lastOptions);
  const stats = await get("/stats");
  const [zone, form, result] = [h("div"), h("div"), h("div")];

  async function read() {
    put(zone, dropZone(choose));
    put(result);
    if (!file) return;
    put(form, loading("Reading the table"));
    const reading = file;
    const table = await post("/columns", { file, ...options(READING) }).catch((error) => error);
    if (reading !== file) return;
    if (table instanceof Error) {
      put(form, failure(table), table.status === 422 && readingOptions(read));
      return;
    }
    const ask = () => put(result, current().query.get("target") && live(recommendations, "Profiling the table"));
    const present = (name) => [name, current().query.getAll(name).filter((column) => table.order.includes(column))];
    remember(Object.fromEntries(["target", "group", "time", "weight", "drop"].map(present)));
    put(form, taskForm(table, ask, read));
    ask();
  }

  async function choose(chosen) {
    if (file) remember({ kind: null, sheet: null, positive: null, problem: null, metric: null, pick: null });
    file = chosen;
    await read();
    form.querySelector("select")?.focus();
  }

  read();
  const known = stats.tasks
    ? `Its profile is compared with ${words.counted(stats.tasks, "solved task")} and their ${words.counted(stats.outcomes, "measured outcome")}.`
    : "The graph is empty, so the first list will be the catalog's default order.";
  return [heading("Which pipelines suit your table?", known, " Nothing is remembered until you press Run."), card(null, zone, form), result];
}

function dropZone(choose) {
  const input = h("input", { type: "file", "aria-label": "Table", onchange: () => input.files[0] && choose(input.files[0]) });
  const target = current().query.get("target");
  const hint = target ? `This address predicts “${target}”. Choose the file again to go on.` : "CSV, TSV, Parquet, Excel or ARFF";
  const zone = h("label", { class: file ? "drop filled" : "drop" },
    h("strong", null, file ? file.name : "Drop a table here, or choose a file"), file ? "Drop or choose another" : hint, input);
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (event.dataTransfer.files[0]) choose(event.dataTransfer.files[0]);
  });
  return zone;
}

function readingOptions(read) {
  const kinds = h("input", { value: current().query.getAll("kind").join("; "), placeholder: "zip=categorical; day=date:dmy" });
  const sheet = h("input", { value: current().query.get("sheet") });
  const onsubmit = async (event) => {
    event.preventDefault();
    remember({ kind: kinds.value.split(";").map((entry) => entry.trim()), sheet: sheet.value });
    await read();
    document.querySelector("main select, main form input")?.focus();
  };
  return h("form", { class: "row", onsubmit },
    h("label", { class: "wide" }, "Kinds of columns (--kind)", kinds), h("label", null, "Sheet of a workbook (--sheet)", sheet), h("button", null, "Read again"));
}

function leftOut(table, onchange) {
  const boxes = table.order.map((name) => h("input", { type: "checkbox", value: name, checked: current().query.getAll("drop").includes(name) }));
  const update = () => {
    remember({ drop: boxes.filter((box) => box.checked).map((box) => box.value) });
    onchange();
  };
  return h("fieldset", { class: "ticks", onchange: update }, h("legend", null, "Leave out"), boxes.map((box) => h("label", null, box, box.value)));
}

function taskForm(table, onchange, read) {
  const columns = (first, names = table.order) => [["", first], ...names.map((name) => [name, `${name} (${table.columns[name]})`])];
  const named = (names, spell) => [["", "Automatic"], ...names.map((name) => [name, spell(name)])];
  const targets = table.order.filter((name) => !UNUSABLE.includes(table.columns[name]));
  const positive = field("Positive class", "positive");
  positive.addEventListener("change", onchange);
  const roles = { group: "Keep groups together", time: "Validate on later rows by", weight: "Row weights" };
  return [
    h("div", { class: "row" },
      field("Column to predict", "target", { choices: columns("Choose the target", targets), onchange, wide: true }),
      field("Problem", "problem", { choices: named(["binary", "multiclass", "regression"], String), onchange }),
      field("Metric", "metric", { choices: named(METRICS, words.metric), onchange })),
    h("details", { open: RARE.some((name) => current().query.has(name)) },
      h("summary", null, `More options for ${words.counted(table.rows, "row")} and ${words.counted(table.order.length, "column")}`),
      h("div", { class: "row" }, Object.entries(roles).map(([name, label]) => field(label, name, { choices: columns("None"), onchange, wide: true })), positive),
      leftOut(table, onchange), readingOptions(read)),
  ];
}

async function recommendations() {
  // Run must get the very task that is shown, whatever is typed meanwhile.
  const asked = { file, ...(lastOptions = options()) };
  const found = await post("/recommendations", asked);
  const { task } = found;
  const [drawing, outlet] = [h("div"), h("div")];
  const picks = found.recommendations.map((each, place) => pickButton(each, place, () => select(place)));

  function select(place) {
    picks.forEach((button, other) => (button.ariaPressed = `${other === place}`));
    put(drawing, why(found, place));
  }
  picks.forEach((button, place) => button.addEventListener("click", () => remember({ pick: place || null })));
  select(picks[current().query.get("pick")] ? Number(current().query.get("pick")) : 0);

  const budget = field("Budget in seconds", "budget", { type: "number", min: 1, max: 86400, value: 30 });
  const limits = [
    field("Model", "single", { choices: [["", "A blend of the best"], ["true", "One pipeline"]] }),
    field("When more time seems not to pay", "whole_budget", { choices: [["", "Stop"], ["true", "Go on"]] }),
    field("Stop at a score of", "goal", { type: "number", step: "any" }),
    field("Most milliseconds for a row", "max_latency", { type: "number", min: 1 }),
  ];
  const start = async () => {
    const job = await post("/runs", { ...asked, ...options(RUNNING), budget: budget.control.value });
    location.hash = href(at`/jobs/${job.id}`);
  };
  const positive = task.positive === null ? "" : `, positive class “${task.positive}”`;
  return [
    card(null,
      h("div", { class: "row" },
        h("div", { class: "wide" },
          h("h2", null, `${task.name}: ${task.problem}${positive}, judged by ${words.metric(task.metric)}`), patterns(task.patterns)),
        budget, action("Run", start, outlet, { class: "primary" })),
      outlet, found.findings.map(finding), found.notices.map(notice),
      h("details", { open: RUNNING.some((name) => current().query.has(name)) }, h("summary", null, "Options for the run"), h("div", { class: "row" }, limits))),
    h("div", { class: "picks-and-why" }, card("Most worth trying", picks), card("Why", drawing)),
  ];
}

function pickButton(recommendation, place, onclick) {
  const [model, steps] = words.modelAndSteps(recommendation.description);
  const risk = recommendation.failure_chance >= 0.05 && `, ${words.percent(recommendation.failure_chance)} likely to fail`;
  return h("button", { class: "pick", onclick },
    h("b", null, place + 1), h("strong", null, model), steps && h("span", { class: "muted small" }, steps),
    h("span", { class: "small" }, `About ${words.seconds(recommendation.expected_seconds)} of CPU`, risk));
}
