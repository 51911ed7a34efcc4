import METRICS from "../../metrics.js";
import { at, get, post } from "../api.js";
import { h, put } from "../dom.js";
import { current, href, recall, remember } from "../location.js";
import { action, card, failure, field, finding, heading, live, loading, notice, patterns } from "../parts.js";
import * as words from "../words.js";
import { derivedFeatures, expectedGain, gainInBrief, model as libraryModel } from "./gain.js";
import { why } from "./why.js";

const READING = ["kind", "sheet", "encoding", "header_rows"];
const RARE = ["group", "time", "weight", "drop", "positive", ...READING];
const OPTIONS = ["target", "problem", "metric", ...RARE];
// These mean something else for another table, target or problem.
const OF_ONE_TASK = { positive: null, goal: null, pick: null };
const RUNNING = ["single", "whole_budget", "goal", "max_latency"];
const NO_COLUMN = "none";
const NO_TARGET = ["identifier", "constant", "image"];

// A file cannot be kept in the address, so it is kept here while other pages are visited.
let file = null;
// What each run of this visit was started with, as the server deletes its upload.
const started = new Map();

const options = (names = OPTIONS) => Object.fromEntries(names.map((name) => [name, current().query.getAll(name)]));

async function run(values) {
  const job = await post("/runs", values);
  started.set(job.id, values);
  location.hash = href(at`/jobs/${job.id}`);
}

/** A button that repeats a run or, if this page no longer has its file, asks for that. */
export function runAgain(id, task, outlet) {
  if (started.has(id)) return action("Run again", () => run(started.get(id)), outlet);
  const again = href("/", { target: task?.targets?.length > 1 ? null : task?.target, metric: task?.metric });
  return h("a", { class: "button", href: again, onclick: () => (file = null) }, "Choose the file to run again");
}

export default async function recommend() {
  if (file && !current().query.size) recall();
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
    const present = (name) => [name, current().query.getAll(name).filter((column) => table.order.includes(column) || (column === NO_COLUMN && ["group", "time"].includes(name)))];
    remember(Object.fromEntries(["target", "group", "time", "weight", "drop"].map(present)));
    put(form, taskForm(table, ask, read));
    ask();
  }

  async function choose(chosen) {
    if (file) remember({ kind: null, sheet: null, encoding: null, header_rows: null, problem: null, metric: null, ...OF_ONE_TASK });
    file = chosen;
    await read();
    form.querySelector("select")?.focus();
  }

  read();
  const known = stats.tasks
    ? `Its profile is compared with the nearest ones among ${words.counted(stats.tasks, "past task")}, which have ${words.counted(stats.outcomes, "measured outcome")} in all.`
    : "The graph is empty, so the first list will be the catalog's default order.";
  return [heading("Which pipelines suit your table?", known, " Nothing is remembered until you press Run."), card(null, zone, form), result];
}

function dropZone(choose) {
  const input = h("input", { type: "file", "aria-label": "Table", onchange: () => input.files[0] && choose(input.files[0]) });
  const target = current().query.get("target");
  const hint = target ? `This address predicts “${target}”. Choose the file again to go on.` : "CSV, TSV, Parquet, Feather, JSON lines, Excel or ARFF, also compressed, or in a zip with its pictures";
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
  const encoding = h("input", { value: current().query.get("encoding"), placeholder: "gbk" });
  const header = h("input", { value: current().query.get("header_rows"), type: "number", min: 0 });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (sheet.value !== sheet.defaultValue) remember(OF_ONE_TASK);
    remember({ kind: kinds.value.split(";").map((entry) => entry.trim()), sheet: sheet.value, encoding: encoding.value, header_rows: header.value });
    await read();
    document.querySelector("main select, main form input")?.focus();
  };
  return h("form", { class: "row", onsubmit },
    h("label", { class: "wide" }, "Kinds of columns (kind)", kinds), h("label", null, "Sheet of a workbook (sheet)", sheet),
    h("label", null, "Encoding (encoding)", encoding), h("label", null, "Rows of names (header_rows)", header), h("button", null, "Read again"));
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
  const targets = table.order.filter((name) => !NO_TARGET.includes(table.columns[name]));
  const positive = field("Positive class", "positive");
  positive.addEventListener("change", onchange);
  const clearing = (stale) => () => {
    remember(stale);
    positive.control.value = current().query.get("positive");
    onchange();
  };
  const roles = { group: "Keep groups together", time: "Validate on later rows by", weight: "Row weights" };
  const choicesFor = (role) => (role === "weight" ? columns("None") : columns("Automatic").toSpliced(1, 0, [NO_COLUMN, "None"]));
  return [
    h("div", { class: "row" },
      field("Column to predict", "target", { choices: columns("Choose the target", targets), onchange: clearing(OF_ONE_TASK), wide: true }),
      field("Problem", "problem", { choices: named(["binary", "multiclass", "regression"], String), onchange: clearing(OF_ONE_TASK) }),
      field("Metric", "metric", { choices: named(Object.keys(METRICS), words.metric), onchange: clearing({ goal: null }) })),
    h("details", { open: RARE.some((name) => current().query.has(name)) },
      h("summary", null, `More options for ${words.counted(table.rows, "row")} and ${words.counted(table.order.length, "column")}`),
      h("div", { class: "row" }, Object.entries(roles).map(([name, label]) => field(label, name, { choices: choicesFor(name), onchange, wide: true })), positive),
      leftOut(table, onchange), readingOptions(read)),
  ];
}

async function recommendations() {
  // Run must get the very task that is shown, whatever is typed meanwhile.
  const asked = { file, ...options() };
  const found = await post("/recommendations", asked);
  const { task } = found;
  const [drawing, code, outlet] = [h("div"), h("div"), h("div")];
  const picks = found.recommendations.map((each, place) => pickButton(each, place, () => select(place)));
  const runPick = action("", () => start(found.recommendations[chosen].pipeline), outlet);
  let chosen;

  function select(place) {
    chosen = place;
    put(runPick, `Run only pick ${place + 1}`);
    picks.forEach((button, other) => (button.ariaPressed = `${other === place}`));
    const pick = found.recommendations[place];
    put(drawing, expectedGain(found, pick), why(found, place));
    put(code, pick.estimator && card("Its model", libraryModel(pick)));
  }
  picks.forEach((button, place) => button.addEventListener("click", () => remember({ pick: place || null })));
  select(picks[current().query.get("pick")] ? Number(current().query.get("pick")) : 0);

  const budget = field("Budget in seconds", "budget", { type: "number", min: 1, max: 86400, step: 0.1, value: 30 });
  const limits = [
    field("Model", "single", { choices: [["", "A blend of the best"], ["true", "One pipeline"]] }),
    field("When more time seems not to pay", "whole_budget", { choices: [["", "Stop"], ["true", "Go on"]] }),
    field("Stop at a score of", "goal", { type: "number", step: "any" }),
    field("Most milliseconds for a row", "max_latency", { type: "number", min: 0.001, step: "any" }),
  ];
  const start = async (pipeline) => {
    const wrong = [budget, ...limits].find(({ control }) => !control.validity.valid);
    if (!wrong) return run({ ...asked, ...options(RUNNING), budget: budget.control.value, pipeline });
    wrong.closest("details")?.setAttribute("open", "");
    wrong.control.reportValidity();
  };
  const positive = task.positive === null ? "" : `, positive class “${task.positive}”`;
  return [
    card(null,
      h("div", { class: "row" },
        h("div", { class: "wide" },
          h("h2", null, `${task.name}: ${task.problem}${positive}, judged by ${words.metric(task.metric)}`), patterns(task.patterns)),
        budget, action("Run", () => start(), outlet, { class: "primary" }), runPick),
      h("p", { class: "muted small" }, "Run chooses its own trials within the budget, so it may not try every pick below."),
      outlet, found.findings.map(finding), found.notices.map(notice),
      h("details", { open: RUNNING.some((name) => current().query.has(name)) }, h("summary", null, "Options for the run"), h("div", { class: "row" }, limits))),
    h("div", { class: "picks-and-why" },
      card("Most worth trying", picks, h("p", { class: "muted small" }, "Each is the best addition to those above it, so it may gain less on its own.")),
      h("div", null, card("Why", drawing), code)),
    found.features.length > 0 && card("Derived features to try", derivedFeatures(found.features)),
  ];
}

function pickButton(recommendation, place, onclick) {
  const [model, steps] = words.modelAndSteps(recommendation.summary);
  const { estimator } = recommendation;
  const gain = gainInBrief(recommendation);
  const risk = recommendation.failure_chance >= 0.05 && `, ${words.percent(recommendation.failure_chance)} likely to fail`;
  return h("button", { class: "pick", onclick },
    h("b", null, place + 1), h("strong", null, model),
    estimator && h("span", { class: "small" }, estimator.is_own && "Pipelore's own ", h("code", null, estimator.brief)),
    steps && h("span", { class: "muted small" }, steps),
    gain && h("strong", { class: "small" }, gain),
    h("span", { class: "small" }, `About ${words.seconds(recommendation.expected_seconds)} of CPU`, risk));
}
