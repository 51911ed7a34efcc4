import { at, download, events, get, post } from "../api.js";
import { asText, chart } from "../charts.js";
import { colour, h, put } from "../dom.js";
import { action, card, facts, failure, finding, heading, loading, notice, pipelineLink, state, table, taskLink } from "../parts.js";
import * as words from "../words.js";
import { runAgain } from "./recommend.js";

const RECONNECT_MILLISECONDS = 2000;

export default async function job({ id, signal }) {
  const path = at`/jobs/${id}`;
  const seen = { job: await get(path), task: null, trials: [], caseTrials: [], notices: [], leaks: [], share: null };
  const [status, outlet, board, log] = [h("div", { "aria-live": "polite", tabindex: -1 }), h("div"), h("div"), h("div")];
  const curve = chart("Scores over time. The leaderboard lists them too.", signal);
  const curveCard = card("Score over time", curve);
  const isRun = ["run", "solution"].includes(seen.job.kind);

  function draw(isStateNew) {
    if (isStateNew) {
      const hadFocus = status.contains(document.activeElement);
      put(status, summary(seen, path, outlet));
      if (hadFocus) status.focus({ preventScroll: true });
    }
    put(log, seen.share !== null && !seen.job.finished && h("progress", { value: seen.share, "aria-label": "Progress" }), seen.notices.map(notice), !seen.job.result && seen.leaks.map(finding));
    // Scores of different targets do not compare.
    curveCard.hidden = seen.task?.targets?.length > 1 || !seen.trials.some((trial) => trial.score !== null);
    if (!isRun) return;
    put(board, leaderboard(seen));
    if (!curveCard.hidden) drawCurve(curve, seen);
  }

  async function follow() {
    Object.assign(seen, { trials: [], caseTrials: [], notices: [], leaks: [] });
    for await (const [name, data] of events(`${path}/events`, signal)) {
      if (name === "state") seen.job = data;
      if (name === "task") seen.task = data;
      if (name === "trial") (data.case ? seen.caseTrials : seen.trials).push(data);
      if (name === "notice") seen.notices.push(data.message);
      if (name === "finding") seen.leaks.push(data);
      if (name === "progress") seen.share = data.share;
      if (name === "state") put(outlet);
      draw(name === "state");
    }
    if (!seen.job.finished) throw new Error("The connection was lost.");
  }

  const keepFollowing = () => follow().catch((error) => {
    if (signal.aborted) return;
    put(outlet, failure(error.status ? error : "The connection to the server was lost. Trying again."));
    if (!error.status) setTimeout(keepFollowing, RECONNECT_MILLISECONDS);
  });
  draw(true);
  keepFollowing();
  const title = { run: "Run on", solution: "Solving", compaction: "ONNX file of", ingestion: "Ingestion of", training: "Training" }[seen.job.kind];
  return [
    heading(`${title} ${seen.job.name}`, `Created ${words.time(seen.job.created)}`),
    card(null, status, outlet, log),
    isRun && [curveCard, card("Leaderboard", board)],
  ];
}

function summary({ job, task: told, trials }, path, outlet) {
  const line = (...content) => h("div", { class: "row" }, h("div", { class: "wide" }, state(job.state)), content);
  if (!job.finished) return line(action("Cancel", () => post(`${path}/cancel`), outlet));
  const isKept = new Date(job.model_until) > new Date();
  const submission = job.kind === "solution" && isKept && action("Download the submission", () => download(`${path}/submission`), outlet, { class: "primary" });
  const again = () => job.kind === "run" && runAgain(job.id, told, outlet);
  if (job.state === "failed") return [line(submission), failure(job.error)];
  if (!job.result) return [line(again(), submission), job.error && failure(job.error), h("p", null, whatIsKept(job, told, trials))];
  if (job.kind === "training") {
    const verdict = (what, { version, promoted, reason }) => (version ? `${what} is ${promoted ? "" : "not "}promoted. ${reason} ` : reason);
    return [
      line(), h("p", null, verdict("The new version", job.result), h("a", { href: "#/learning" }, "See all versions")),
      job.result.feature_network && h("p", null, verdict("The feature network's version", job.result.feature_network)),
    ];
  }
  if (job.kind === "compaction") {
    const { megabytes, milliseconds, not_exported: lacking } = job.result;
    return [
      line(isKept && action("Download the ONNX file", () => download(`${path}/onnx`), outlet, { class: "primary" })),
      facts([["Size", `${megabytes} MB`], ["Time for one row", `${milliseconds} ms`]]), lacking.map((step) => notice(step)),
    ];
  }
  if (job.kind === "ingestion") {
    const { source, tasks, outcomes, known, pipelines, errors, cannot_run: stuck = [], comparisons = [], dry_run: isDry } = job.result;
    return [
      line(), isDry && notice("This was a dry run, so nothing was written."),
      facts([["Source", source], ["Tasks", tasks], ["New outcomes", outcomes], ["Known already", known], ["New pipelines", pipelines]]),
      comparisons.map(({ name, verdict }) => h("p", null, `${name}. ${verdict}`)),
      stuck.slice(0, 20).map(({ count, pipelines: [first], reason }) => notice(`Cannot run ${first}${count > 1 ? ` and ${count - 1} more` : ""}. ${reason}`)),
      errors.slice(0, 50).map(({ place, message }) => failure(`${place}: ${message}`)),
    ];
  }
  const { task, score, scores, interval, status, latency, verdicts, decisions, notices, findings, targets, test } = job.result;
  const isBlend = job.result.trials.filter((trial) => trial.weight).length > 1;
  return [
    h("div", { class: "row" },
      h("div", { class: "wide" }, state(job.state), h("div", { class: "headline" }, task.metric === "mixed" ? words.counted(targets.length, "target") : `${words.metric(task.metric)} ${words.score(score)}`)),
      submission,
      isKept && test?.predictions && !submission && action("Download the test rows' predictions", () => download(`${path}/predictions`), outlet),
      isKept && action("Download the model", () => download(`${path}/model`), outlet, submission ? {} : { class: "primary" }),
      isKept && action("Download the report", () => download(`${path}/report`), outlet),
      isKept && action("Download one pipeline's code", () => download(`${path}/code`), outlet)),
    status === "stopped" && h("div", { class: "row" }, h("p", { class: "notice wide" }, "The run was stopped. This is the best model of the trials that had finished."), again()),
    status === "too_slow" && failure(`No model met the limit on latency. This is the fastest, at ${words.fixed(latency, 1)} ms for a row.`),
    scores?.length > 0 && scoresByCase(task, scores),
    targets?.length > 0 && scoresByTarget(targets),
    h("p", { class: "muted small" },
      scores?.length ? (score === null ? "It was stopped before the cautious score was measured. " : "The headline is the cautious score. ") : `The score to expect on new rows${interval ? `, with a 95% interval from ${span(interval)}` : ""}. `,
      latency != null && status !== "too_slow" && `One row takes ${words.fixed(latency, 1)} ms. `,
      isKept ? `The model is kept until ${words.time(job.model_until)}. ` : "The model has been deleted, as its time was up. ",
      isKept && isBlend && "It is a blend, and the code is that of the preferred single pipeline. ",
      told?.written && taskLink(task.id, "See the task in the graph")),
    findings.map(finding), notices.map(notice),
    h("ul", { class: "small" }, verdicts.map((text) => h("li", null, text))),
    isKept && predictionForm(task, path),
    decisions.length > 0 && h("details", null, h("summary", null, words.counted(decisions.length, "decision")), h("ul", null, decisions.map((text) => h("li", null, text)))),
  ];
}

const span = (interval) => interval?.map(words.score).join(" to ") ?? "–";

function scoresByCase(task, scores) {
  return table([
    ["When it applies", (each) => each.applies, "words"],
    [words.metric(task.metric), (each) => words.score(each.score), "number"],
    ["95% interval", (each) => span(each.interval), "number optional"],
  ], scores);
}

function scoresByTarget(targets) {
  return table([
    ["Target", (each) => each.target, "words"],
    ["Metric", (each) => (each.metric ? words.metric(each.metric) : "A constant is predicted")],
    ["Score", (each) => words.score(each.score), "number"],
    ["95% interval", (each) => span(each.interval), "number optional"],
  ], targets);
}

function whatIsKept(job, task, trials) {
  if (!job.started) return "It never started.";
  if (job.kind === "ingestion") return "Whatever it had written by then is in the graph.";
  if (task?.written && trials.length) return ["The outcomes measured by then are in the graph. ", taskLink(task.id, "See the task in the graph")];
  return "It stopped before it had a result.";
}

function predictionForm(task, path) {
  const outlet = h("div");
  const labelled = (label, control) => h("label", null, label, control);
  const onsubmit = async (event) => {
    event.preventDefault();
    put(outlet, loading("Predicting"));
    const values = Object.fromEntries(new FormData(event.target));
    put(outlet, await download(`${path}/predictions`, values).then((notices) => notices.map(notice), failure));
  };
  const formats = Object.entries({ csv: "CSV", xlsx: "Excel", parquet: "Parquet" }).map(([value, text]) => h("option", { value }, text));
  const outputs = [h("option", { value: "false" }, "Labels"), h("option", { value: "true" }, "Probabilities")];
  return h("details", null, h("summary", null, "Predict a table"),
    h("form", { class: "row", onsubmit },
      labelled("New rows", h("input", { type: "file", name: "file", required: true })),
      task.problem !== "regression" && labelled("Give", h("select", { name: "proba" }, outputs)),
      labelled("Column to copy, such as an id", h("input", { name: "keep" })),
      labelled("Sheet of a workbook", h("input", { name: "sheet" })),
      labelled("Encoding", h("input", { name: "encoding" })),
      labelled("Rows of names", h("input", { name: "header_rows", type: "number", min: 0 })),
      labelled("Format", h("select", { name: "format" }, formats)),
      h("button", null, "Download predictions")),
    outlet);
}

function leaderboard({ job, task, trials, caseTrials }) {
  if (!trials.length && !job.finished) return loading(job.state === "queued" ? "Waiting for its turn" : "Fitting the first pipeline");
  const loss = ({ score }) => (score === null ? Number.MAX_VALUE : task.higher_is_better ? -score : score);
  const isSeveral = task?.targets?.length > 1;
  const rows = job.result?.trials ?? (isSeveral ? trials.toReversed() : trials.toSorted((a, b) => loss(a) - loss(b)));
  const named = (trial) => [
    pipelineLink(trial.pipeline, trial.description), h("div", { class: "muted small" }, h("code", null, trial.pipeline)),
    trial.status === "failed" && h("div", { class: "small" }, trial.cause),
  ];
  const columns = [
    ["Pipeline", named, "words"],
    [task && !isSeveral ? words.metric(task.metric) : "Score", (trial) => (trial.score === null ? state(trial.status) : words.score(trial.score)), "number"],
    ["CPU", (trial) => words.seconds(trial.seconds), "number optional"],
    ["Blend", (trial) => (trial.weight ? words.percent(trial.weight) : ""), "number"],
  ];
  const notes = [
    caseTrials.length > 0 && `These scores are on the usual folds. ${words.counted(caseTrials.length, "more trial")} measured other kinds of new rows. `,
    job.result && rows.length > 1 && "The run's score is corrected for having picked the best of many. These scores are not, so the top ones may look better. ",
    rows.some((trial) => trial.status === "partial") && "A partial trial was dropped after its first fold, and has no rank.",
  ];
  return [notes.some(Boolean) && h("p", { class: "muted small" }, notes), table(columns, rows, "No trial finished.")];
}

function drawCurve(curve, { task, trials }) {
  const scored = trials.filter((trial) => trial.score !== null);
  const better = task.higher_is_better ? Math.max : Math.min;
  const x = scored.map((trial) => trial.elapsed);
  let best = scored[0].score;
  curve.draw([
    { name: "Best so far", x, y: scored.map((trial) => (best = better(best, trial.score))), mode: "lines", line: { shape: "hv", color: colour("accent"), width: 2.5 }, hoverinfo: "skip" },
    { name: "Trials", x, y: scored.map((trial) => trial.score), mode: "markers", marker: { color: colour("pipeline"), size: 8 },
      text: scored.map((trial) => asText(words.modelAndSteps(trial.description)[0])), hovertemplate: "%{text}<br>%{y:.5g}<extra></extra>" },
  ], { title: "Seconds", range: [0, 1.03 * Math.max(task.budget ?? 0, x.at(-1))] }, { title: `${words.metric(task.metric)} (${task.higher_is_better ? "higher" : "lower"} is better)` });
}
