import { at, get, post, save } from "../api.js";
import { h, put } from "../dom.js";
import { current, remember } from "../location.js";
import { action, bullets, card, empty, facts, failure, finding, folded, heading, link, loading, note, notice, row, state } from "../parts/basics.js";
import { afterAPause, field, isValid, readingFields, settings, ticks } from "../parts/controls.js";
import { derivedFeatures } from "../parts/features.js";
import { dropZone, filePicker, filesOf, only } from "../parts/files.js";
import { headline, scoresOf } from "../parts/scores.js";
import { settingsOf, startJob } from "../parts/starting.js";
import { bar, table } from "../parts/tables.js";
import { thresholdControl } from "../parts/threshold.js";
import * as words from "../words.js";

const READING = ["sheet", "encoding", "header_rows"];
const COLUMNS_SHOWN = 10;

export default async function model({ id, signal }) {
  const job = await get(at`/jobs/${id}`);
  const title = heading(`The model of ${job.name}`, link(`Made by the run of ${words.time(job.created)}`, at`/jobs/${id}`));
  if (!job.result?.trials) return [title, card(null, empty("This job has no model. A run has one once it has ended."))];
  const { result } = job;
  const threshold = result.operating_point && thresholdControl(result.operating_point, result.task.positive, job.settings.cost, () => uses.show?.());
  const uses = new Date(job.model_until) > new Date() ? usesOf(job, threshold?.show, signal) : card(null, empty("The model has been deleted, as its time was up."));
  return [
    title,
    h("div", { class: "columns" }, card("Score", headline(result), scoresOf(result), result.findings.filter(({ kind }) => kind === "leak").map(finding)), card("Settings", settingsOf(job))),
    threshold && card("Threshold", threshold),
    uses,
    result.importance?.length > 0 && card("Which columns matter", importance(result.importance)),
    result.features?.length > 0 && card("Derived features", derivedFeatures(result.features, "Gain")),
  ];
}

function importance(columns) {
  const most = Math.max(...columns.map((each) => each.rise + each.margin), 1e-9);
  const listed = (rows) => table([
    ["Column", (each) => each.column, "words"],
    ["Rise of the loss", (each) => `${words.gain(each.rise)} ± ${words.fixed(100 * each.margin, 1)}%`, "number"],
    ["", (each) => bar(0, each.rise / most, 0, each.rise > each.margin ? "accent" : "table"), "drawn"],
  ], rows);
  const rest = columns.slice(COLUMNS_SHOWN);
  return [
    note("How much the loss rises when a column is shuffled, with its 95% interval."),
    listed(columns.slice(0, COLUMNS_SHOWN)), rest.length > 0 && folded(words.counted(rest.length, "more column"), false, listed(rest)),
  ];
}

/** One file of new rows, and all that can be done with it. */
function usesOf(job, onthreshold, signal) {
  const [path, files] = [at`/jobs/${job.id}`, filesOf(at`/models/${job.id}`)];
  const problems = [job.result.task, ...(job.result.targets ?? [])].map((each) => each.problem).filter((each) => each !== "mixed");
  const [keep, unread] = [ticks("keep"), h("div")];
  const read = afterAPause(async () => {
    const found = await post("/columns", { ...only(files, ["file", "pictures"]), ...settings(READING) }).catch((error) => error);
    if (signal.aborted) return;
    // The model knows the kinds of its columns, so it may still read a file whose own are ambiguous.
    put(unread, found instanceof Error && notice(`Its columns cannot be listed. ${found.message}`));
    if (found.order) remember({ keep: current().query.getAll("keep").filter((name) => found.order.includes(name)) });
    keep.show(found.order);
  }, signal);
  const use = (title, lead, controls, verb, work) => {
    const outlet = h("div", { "aria-live": "polite" });
    const section = h("section", null, h("h3", null, title), note(lead));
    const onclick = async () => {
      if (!isValid(section)) return;
      put(outlet, loading("Working"));
      put(outlet, await work({ ...settings(READING) }, only(files, ["file", "related", "pictures"])).catch(failure));
    };
    section.append(...controls.filter(Boolean).slice(0, -1), row(controls.at(-1), action(verb, onclick, outlet)), outlet);
    return section;
  };
  const threshold = field("threshold", { type: "number", min: 0, max: 1, step: "any", placeholder: "The model's own", onchange: onthreshold });
  const outputs = [
    problems.some((each) => each !== "regression") && field("proba", { choices: [["", "Labels"], ["true", "Probabilities"]] }),
    problems.includes("binary") && threshold,
    problems.includes("regression") && field("interval", { choices: [["", "None"], ...[0.8, 0.9, 0.95].map((level) => [`${level}`, words.percent(level)])] }),
    field("explain", { type: "number", min: 1, max: 100, placeholder: "None" }),
    field("format", { label: "Format", choices: [["csv", "CSV"], ["xlsx", "Excel"], ["parquet", "Parquet"]] }),
  ];
  const predict = async (values, sent) => {
    const wanted = settings(["proba", "threshold", "interval", "explain", "keep"]);
    const made = await post(`${path}/predictions`, { ...values, ...sent, ...wanted, format: current().query.get("format") ?? "csv", enclosed: true });
    save(made.name, new Blob([Uint8Array.from(atob(made.content), (byte) => byte.charCodeAt(0))]));
    return [made.findings.map(finding), made.notices.map(notice)];
  };
  const body = h("div", { hidden: !files.file },
    h("div", { class: "row top" }, job.result.task.links?.length > 0 && filePicker(files, "related", { multiple: true }), (job.files.pictures || job.kind === "solution") && filePicker(files, "pictures", { accept: ".zip", onchange: read })),
    folded("How to read the file", READING.some((name) => current().query.has(name)), row(readingFields(read))), unread,
    use("Predict", "A prediction for each row, in the same order.", [keep, outputs], "Download predictions", predict),
    use("Explain a row", "Which cells moved its prediction, beside that of a typical row.", [[field("row", { label: "Row, counted from 1", type: "number", min: 1, value: "1" })]], "Explain",
      async (values, sent) => reasons(await post(`${path}/reasons`, { ...values, ...sent, ...settings(["row", "threshold"]) }))),
    use("Score", "If the rows have their target: whether the score holds, and what has drifted. The result is written to the graph.", [[]], "Score these rows",
      async (values, sent) => scored(await post(`${path}/scores`, { ...values, ...sent }))),
    use("Refit", "Train the same features and pipelines on these rows, without a search. It makes a new model.", [[]], "Refit on these rows",
      (values, sent) => startJob(`${path}/refits`, values, sent)),
    use("Compact", "Distil the model into one ONNX file, on rows like these.", [[]], "Make an ONNX file", (values, sent) => startJob(`${path}/compactions`, values, sent)));
  const zone = dropZone(files, { label: "New rows", invitation: "Drop new rows here, or choose a file", hint: () => "To predict, explain, score or refit on", onchange: () => {
    body.hidden = false;
    read.now();
  } });
  if (files.file) read.now();
  return Object.assign(card("Use it", zone, body), { show: () => threshold.show() });
}

function reasons({ row: number, targets }) {
  return targets.map(({ target, prediction, explained, probability, reasons: listed }) => {
    const most = Math.max(...listed.map(({ effect }) => Math.abs(effect)));
    const spell = probability === null ? (effect) => `${effect < 0 ? "−" : "+"}${words.score(Math.abs(effect))}` : words.signedTo(3);
    return [
      h("p", null, `For row ${number}, ${target} is predicted as `, h("b", null, probability === null ? words.score(prediction) : `${prediction}`),
        probability === null ? "." : `. The probability of “${explained}” is ${words.fixed(probability, 3)}.`),
      table([
        ["Column", (each) => each.column, "words"],
        ["Cell", (each) => words.shortened(each.cell ?? "(empty)", 80), "words"],
        [probability === null ? "Effect" : "Effect on that probability", (each) => spell(each.effect), "number"],
        ["", (each) => bar(0.5, 0.5 + each.effect / most / 2, 0.5, each.effect > 0 ? "accent" : "pattern"), "drawn"],
      ], listed, "No cell moved it."),
    ];
  });
}

function scored(score) {
  const withSpan = ({ score: value, interval }) => `${words.score(value)}${interval ? ` (${words.span(interval)})` : ""}`;
  const ofATarget = (each) => [
    facts([
      ["Target", score.targets.length > 0 && each.target], [`${words.metric(each.metric ?? "score")} on ${words.counted(each.rows, "row")}`, withSpan(each)],
      ["The run's claim", each.claim && [withSpan(each.claim), " ", state(each.standing)]],
    ]),
    bullets(each.verdicts),
    each.drift.length > 0 && table([
      ["Column that drifted", (drift) => drift.column, "words"],
      ["Share that moved", (drift) => words.percent(drift.shift), "number"],
      ["The model relies on it", (drift) => (drift.matters === null ? "Not known" : drift.matters ? "Yes" : "No")],
    ], each.drift),
  ];
  return [(score.targets.length ? score.targets : [score]).map(ofATarget), score.notices.map(notice)];
}
