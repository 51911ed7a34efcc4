import { at, events, get, post } from "../api.js";
import { h, put } from "../dom.js";
import { current, recall, remember } from "../location.js";
import { action, card, failure, folded, heading, link, live, loading, note, notice, row } from "../parts/basics.js";
import { choicesOf, field, isValid, readingFields, settings, toggle } from "../parts/controls.js";
import { dropZone, filePicker, filesOf, only } from "../parts/files.js";
import { ingested } from "../parts/ingested.js";
import { askedAgain, leftovers } from "../parts/leftovers.js";
import { batchRemoval, removed } from "../parts/removal.js";
import { startJob } from "../parts/starting.js";
import { table } from "../parts/tables.js";
import * as words from "../words.js";

const OF_THE_DATA = ["target", "problem", "positive", "group", "time", "drop", "kind", "budget"];
const OF_SCORES = ["metric", "direction", "estimator", "ignore"];
const READING = ["sheet", "header_rows"];
// For each format: its name, what to drop, and the fields that it takes beside `source` and `encoding`.
const FORMATS = {
  runs: ["Results, or an Optuna store", "A table of scores, an export of MLflow, Optuna or a search, or Optuna's SQLite file", [...OF_SCORES, "column", "where", "skip", "wide", "table_sheet", ...READING, ...OF_THE_DATA]],
  mlflow: ["An MLflow store", "mlflow.db, or a zip of the mlruns folder", [...OF_SCORES, "experiment", ...OF_THE_DATA]],
  code: ["Notebooks and scripts", "Files that end in .ipynb or .py. They are read, and never run", OF_THE_DATA],
  tasks: ["A batch of tables to solve", "The tables. You then choose the target of each", ["budget"]],
  aslib: ["An ASlib scenario", "All the files of the scenario's folder", []],
};
const SEVERAL_FILES = ["code", "tasks", "aslib"];
const NO_BATCH = ["starter", "run", "rerun"];
const SECONDS_FOR_A_TABLE = 60;

const format = () => (Object.hasOwn(FORMATS, current().query.get("format")) ? current().query.get("format") : "runs");

export default async function ingest({ signal, redraw }) {
  if (!current().query.size) recall();
  const files = filesOf("/ingest");
  const [outlet, preview, targets] = [h("div"), h("div"), h("div")];
  const taken = ["source", "encoding", ...FORMATS[format()][2]];
  const [isBatch, hasData] = [format() === "tasks", taken.includes("target")];
  let turn = 0;
  // A preview stands only for the form as it was.
  const onchange = () => put(preview, void turn++);

  const target = field("target", { choices: [["", "Choose the data first"]], onchange });
  async function readData() {
    onchange();
    others.show();
    ofTheData.hidden = !files.table?.length;
    if (ofTheData.hidden) return;
    const found = await post("/columns", { file: files.table, ...settings(["kind", "encoding"]) }).catch((error) => void put(outlet, failure(error)));
    if (found) target.show(choicesOf("Choose the target", found.order));
  }
  const offered = (...controls) => controls.filter((each) => taken.includes(each.control.name));
  const source = field("source", { onchange });
  const many = (name, placeholder) => field(name, { many: true, placeholder, onchange });
  const budget = field("budget", { label: "CPU seconds for each table", type: "number", min: 0, step: "any", placeholder: isBatch ? SECONDS_FOR_A_TABLE : 120, onchange });
  const ofTheData = h("div", { hidden: true },
    row(target, field("problem", { choices: choicesOf("Automatic", words.PROBLEMS), onchange }), budget),
    row(["positive", "group", "time"].map((name) => field(name, { onchange })), many("drop"), field("kind", { many: true, onchange: readData })));
  const others = leftovers(["format", "source", "encoding", "predict", ...Object.values(FORMATS).flatMap((each) => each[2])], files, onchange);

  function request() {
    const names = [...current().query.keys()].filter((name) => !["needs", "predict"].includes(name) && (files.table?.length || !OF_THE_DATA.includes(name) || isBatch));
    const values = { ...settings(names.filter((name) => taken.includes(name) || !Object.values(FORMATS).some((each) => each[2].includes(name)))), format: format() };
    if (!isBatch) return [values, only(files, hasData ? ["file", "table"] : ["file"])];
    const named = { source: `tables of ${words.time(Date.now())}`, budget: SECONDS_FOR_A_TABLE, ...values };
    return [named, { file: [manifestOf(targets)], tables: files.file }];
  }

  async function show() {
    others.check();
    if (!isValid(body)) return;
    const [own, [values, sent]] = [++turn, request()];
    const form = isBatch ? { settings: { ...settings(), needs: null }, files: { file: files.file } } : null;
    put(preview, card(null, loading("Reading it. Nothing is written yet")));
    const report = await resultOf(await post("/ingestions", { ...values, ...sent, dry_run: true }).finally(() => own === turn && put(preview)), signal,
      (text) => own === turn && put(preview, card(null, loading(text)))).finally(() => own === turn && put(preview));
    const { sources } = await get("/stats");
    if (own !== turn) return;
    const said = h("div");
    const start = (text, attributes) => action(text, () => startJob("/ingestions", values, sent, form), said, attributes);
    // Many projects have a `results.csv`, and one batch would rank their scores against each other.
    const isTaken = Object.hasOwn(sources, report.source) && !current().query.has("source");
    const apart = () => {
      let number = 2;
      while (Object.hasOwn(sources, `${report.source} (${number})`)) number++;
      remember({ source: `${report.source} (${number})` });
      source.show();
      return show();
    };
    const buttons = isTaken ? [action("Keep it apart", apart, said, { class: "primary" }), start("Add to that batch")] : [start("Bring it in", { class: "primary" })];
    put(preview, card("Preview", ingested(report),
      isTaken && notice(`The graph has a batch named “${report.source}” already. Add to it only if this is a later export of the same work.`), row(buttons), said));
    buttons[0].focus();
  }

  function onfiles() {
    onchange();
    body.hidden = !files.file;
    if (isBatch && files.file) put(targets, live(() => targetsOf(files.file, onchange), "Reading the tables"));
  }
  const body = h("div", null, targets, isBatch && row(budget),
    hasData && [
      h("div", { class: "row top" }, filePicker(files, "table", { onchange: readData })),
      note("With the data that the work was done on, its best pipelines are measured here, and later runs on such tables try them early."), ofTheData,
    ],
    folded("How to read it", [...OF_SCORES, "column", "where", "skip", "wide", "experiment", "source"].some((name) => current().query.has(name)),
      row(offered(field("metric", { onchange }), field("direction", { choices: choicesOf("Automatic", ["higher", "lower"]), onchange }), many("experiment"), many("estimator", "SVC(C=2)"), many("ignore"))),
      row(offered(many("column", "score=auc; task=data"), many("where", "COLUMN=VALUE"), many("skip", "COLUMN=VALUE"), toggle("wide", { onchange }))),
      row(offered(source, ...readingFields(onchange), field("table_sheet", { onchange })))),
    others, h("div", { class: "row run" }, action("Preview", show, outlet, { class: "primary" })), outlet);
  const zone = dropZone(files, { label: "Past work", invitation: "Drop it here, or choose it", hint: () => askedAgain() ?? FORMATS[format()][1], multiple: SEVERAL_FILES.includes(format()), onchange: onfiles });
  const choice = field("format", { id: "format", label: "What to bring in", wide: true, choices: Object.entries(FORMATS).map(([name, [text]]) => [name, text]), onchange: () => {
    delete files.file;
    remember({ needs: null, predict: null });
    redraw();
  } });
  onfiles();
  if (hasData) readData();
  return [
    heading("Bring in past work", "What you have tried before counts most when Pipelore recommends. You see a preview before anything is written."),
    card(null, row(choice), zone, body), preview, await batches(),
  ];
}

/** Wait for a job, and give its result. It is cancelled if the page is left. */
async function resultOf({ id }, signal, onstate) {
  const cancel = () => post(at`/jobs/${id}/cancel`).catch(() => {});
  signal.addEventListener("abort", cancel);
  try {
    for await (const [name, job] of events(at`/jobs/${id}/events`, signal)) {
      if (name === "state" && job.result) return job.result;
      if (name === "state" && job.finished) throw new Error(job.error ?? "The preview was cancelled.");
      if (name === "state") onstate(job.state === "queued" ? "Waiting for other jobs to end" : "Reading it. Nothing is written yet");
    }
    throw new Error("The connection to the server was lost.");
  } finally {
    signal.removeEventListener("abort", cancel);
  }
}

async function targetsOf(tables, onchange) {
  const read = await Promise.all(tables.map((file) => post("/columns", { file }).catch((error) => error)));
  // The address has `predict=FILE/COLUMN` for each table, as no file's name holds a slash.
  const choice = (file, { order }) => {
    const listed = () => current().query.getAll("predict");
    const select = h("select", { required: true, "data-table": file.name, "aria-label": `Column to predict in ${file.name}` },
      choicesOf("Choose the target", order).map(([value, text]) => h("option", { value, selected: listed().includes(`${file.name}/${value}`) }, text)));
    select.addEventListener("change", () => {
      remember({ predict: [...listed().filter((each) => !each.startsWith(`${file.name}/`)), `${file.name}/${select.value}`] });
      onchange();
    });
    return select;
  };
  return table([
    ["Table", ([file]) => file.name, "words"],
    ["Column to predict", ([file, found]) => (found instanceof Error ? notice(`It is skipped. ${found.message}`) : choice(file, found)), "words"],
  ], tables.map((file, place) => [file, read[place]]));
}

function manifestOf(targets) {
  const rows = [["table", "target"], ...[...targets.querySelectorAll("select")].map((select) => [select.dataset.table, select.value])];
  return new File(rows.map((cells) => `${cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",")}\n`), "tables.csv");
}

async function batches() {
  const outlet = h("div", { role: "status" });
  const list = live(async () => table([
    ["Batch", ([source]) => link(source, "/tasks", { source }), "words"],
    ["Outcomes", ([, outcomes]) => words.count(outcomes), "number"],
    ["", ([source]) => batchRemoval(source, outlet, (gone) => list.reload(put(outlet, notice(removed(gone))))), "number"],
  ], Object.entries((await get("/stats")).sources).filter(([source]) => !NO_BATCH.includes(source)), "Nothing has been brought in yet."));
  await list.ready;
  return card("What has been brought in", outlet, list);
}
