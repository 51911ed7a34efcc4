// The form that defines a task and its run. It is built once, so no control is replaced while it is in use.

import { METRICS } from "../../names.js";
import { h, put } from "../dom.js";
import { current, remember } from "../location.js";
import * as words from "../words.js";
import { folded, row } from "./basics.js";
import { choicesOf, field, readingFields, ticks, toggle, valuesOf } from "./controls.js";
import { filePicker } from "./files.js";

export const READING = ["kind", "sheet", "encoding", "header_rows"];
const ROLES = ["group", "time", "weight"];
const OF_THE_TABLE = [...ROLES, "drop", "positive", ...READING];
const OF_OTHER_FILES = ["link", "cutoff", "test_sheet", "validation_sheet"];
const OF_THE_THRESHOLD = ["cost", "min_recall", "min_precision"];
export const OF_THE_RUN = ["trials", "single", "whole_budget", "goal", "max_latency", ...OF_THE_THRESHOLD];
export const FIELDS = ["target", "problem", "metric", "budget", "no_features", ...OF_THE_TABLE, ...OF_OTHER_FILES, ...OF_THE_RUN];
const OF_TWO_CLASSES = ["positive", ...OF_THE_THRESHOLD];
const OF_A_TARGET = ["problem", "metric", "goal", "pick", "pipeline", ...OF_TWO_CLASSES];
const NO_COLUMN = "none";
const NO_TARGET = ["identifier", "constant", "image"];

const forget = (names) => remember(Object.fromEntries(names.map((name) => [name, null])));
const metricsFor = (problem) => Object.keys(METRICS).filter((name) => !problem || METRICS[name].problems.includes(problem));

/** `onchange` hears of a change of the task, and `onreading` of one in how the table is read. `show(table)` offers its columns. */
export function taskForm(files, { onchange, onreading }) {
  let table = { order: [], columns: {} };
  const changing = (stale) => (before) => {
    forget(stale(before));
    element.show();
    onchange();
  };
  const ofProblem = () => {
    const [problem, metric] = [valuesOf("problem")[0], valuesOf("metric")[0]];
    return ["pick", ...(metric && metricsFor(problem).includes(metric) ? [] : ["metric", "goal"]), ...(problem && problem !== "binary" ? OF_TWO_CLASSES : [])];
  };
  const target = field("target", { choices: [], wide: true, required: true, onchange: changing((before) => (before ? OF_A_TARGET : [])) });
  const metric = field("metric", { choices: [], onchange: changing(() => ["goal", "pick"]) });
  const roles = ROLES.map((name) => field(name, { choices: [], wide: true, onchange }));
  const [moreTargets, leftOut] = [ticks("target", { label: "Also predict", skipped: 1, onchange }), ticks("drop", { onchange })];
  const share = { type: "number", min: 0, max: 1, step: "any" };
  const plain = {
    problem: field("problem", { choices: choicesOf("Automatic", words.PROBLEMS), onchange: changing(ofProblem) }),
    positive: field("positive", { onchange }),
    reading: [field("kind", { many: true, wide: true, placeholder: "zip=categorical; day=date:dmy", onchange: onreading }), ...readingFields(onreading)],
    related: [field("link", { many: true, wide: true, placeholder: "orders.customer=id", onchange }), field("cutoff", { many: true, wide: true, placeholder: "orders.date=signed_up", onchange })],
    sheets: [field("test_sheet"), field("validation_sheet")],
    limits: [field("trials", { type: "number", min: 1 }), field("goal", { type: "number", step: "any" }), field("max_latency", { type: "number", min: 0.001, step: "any" })],
    switches: [toggle("single"), toggle("whole_budget"), toggle("no_features", { onchange })],
    threshold: [field("cost", { placeholder: "fp=1,fn=20" }), field("min_recall", share), field("min_precision", share)],
  };
  const [summary, isSet] = [h("span", null, "Options for the table"), (names) => names.some((name) => current().query.has(name))];
  const ofTheTable = folded(summary, isSet(OF_THE_TABLE) || valuesOf("target").length > 1, row(roles, plain.positive), leftOut, moreTargets, row(plain.reading));
  const pickers = [
    filePicker(files, "related", { multiple: true, onchange }), filePicker(files, "pictures", { accept: ".zip", onchange: onreading }),
    filePicker(files, "test", { onchange }), filePicker(files, "validation", { onchange }),
  ];
  const hasOthers = valuesOf("needs").length > 1 || Object.entries(files).some(([name, own]) => name !== "file" && own.length);
  const element = h("div", null,
    row(target, plain.problem, metric), ofTheTable,
    folded("Related tables, pictures and test rows", hasOthers || isSet(OF_OTHER_FILES), h("div", { class: "row top" }, pickers), row(plain.related), row(plain.sheets)),
    folded("Options for the run", isSet([...OF_THE_RUN, "no_features"]), row(plain.limits), row(plain.threshold), row(plain.switches)));

  element.show = (read = table) => {
    table = read;
    const named = (name) => `${name} (${table.columns[name]})`;
    const targets = table.order.filter((name) => !NO_TARGET.includes(table.columns[name]));
    target.show(choicesOf("Choose the target", targets, named));
    metric.show(choicesOf("Automatic", metricsFor(valuesOf("problem")[0]), words.metric));
    roles.forEach((role, place) => role.show(ROLES[place] === "weight" ? choicesOf("None", table.order, named) : choicesOf("Automatic", table.order, named).toSpliced(1, 0, [NO_COLUMN, "None"])));
    leftOut.show(table.order);
    moreTargets.show(target.control.value ? targets.filter((name) => name !== target.control.value) : []);
    Object.values(plain).flat().forEach((each) => each.show());
    if (table.rows) put(summary, `Options for ${words.counted(table.rows, "row")} and ${words.counted(table.order.length, "column")}`);
  };
  element.show();
  return Object.assign(element, { target: target.control, openReading: () => (ofTheTable.open = true) });
}

/** Take out of the address what names a column that another table lacks. Gives those names. */
export function keepWhatApplies({ order }, hasRelated) {
  const loosely = (name) => name.toLowerCase().replaceAll(/[\s_]+/g, " ");
  const present = new Set([...order.map(loosely), NO_COLUMN]);
  const gone = new Set();
  const keep = (name, columnOf = String) => remember({ [name]: valuesOf(name).filter((value) => {
    const column = columnOf(value);
    return present.has(loosely(column)) || (hasRelated && column.includes(".")) || !gone.add(column);
  }) });
  const [target] = valuesOf("target");
  ["target", "drop", ...ROLES].forEach((name) => keep(name));
  keep("kind", (entry) => entry.replace(/\s*=[^=]*$/, ""));
  if (gone.has(target)) forget(OF_A_TARGET);
  return [...gone];
}
