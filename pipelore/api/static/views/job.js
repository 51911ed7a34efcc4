import { at, download, events, get, post } from "../api.js";
import { colour, h, put } from "../dom.js";
import { action, aside, bullets, card, facts, failure, finding, folded, heading, link, loading, note, notice, pipelineLink, row, state, taskLink } from "../parts/basics.js";
import { asText, chart, paddedRange } from "../parts/charts.js";
import { derivedFeatures } from "../parts/features.js";
import { ingested } from "../parts/ingested.js";
import { batchRemoval, removed } from "../parts/removal.js";
import { headline, scoresOf } from "../parts/scores.js";
import { again, settingsOf } from "../parts/starting.js";
import { table } from "../parts/tables.js";
import * as words from "../words.js";

const RECONNECT_MILLISECONDS = 2000;
const TITLES = { run: "Run on", solution: "Solving", compaction: "ONNX file of", ingestion: "Ingestion of", training: "Training" };

export default async function job({ id, signal }) {
  const path = at`/jobs/${id}`;
  const seen = { job: await get(path), task: null, trials: [], caseTrials: [], notices: [], leaks: [], share: null };
  const [status, outlet, board, log, features] = [h("div", { "aria-live": "polite", tabindex: -1 }), h("div"), h("div"), h("div"), h("div")];
  const curve = chart("Scores over time. The leaderboard lists them too.", signal);
  const curveCard = card("Score over time", curve);
  const isRun = ["run", "solution"].includes(seen.job.kind);

  function draw(isStateNew) {
    const { result, finished } = seen.job;
    if (isStateNew) {
      const hadFocus = status.contains(document.activeElement);
      put(status, summary(seen, path, outlet));
      put(features, isRun && result?.features?.length > 0 && card("Derived features", derivedFeatures(result.features, "Gain")));
      if (hadFocus) status.focus({ preventScroll: true });
    }
    put(log,
      seen.job.state === "running" && !isRun && h("progress", { value: seen.share > 0 && seen.share < 1 && seen.share, "aria-label": "Progress" }),
      !(finished && result) && seen.notices.map(notice), !result && seen.leaks.map(finding));
    // Scores of different targets do not compare.
    curveCard.hidden = seen.task?.targets?.length > 1 || !seen.trials.some((trial) => trial.score !== null);
    if (!isRun) return;
    put(board, leaderboard(seen));
    if (!curveCard.hidden) curve.draw(() => curveOf(seen));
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
  return [
    heading(`${TITLES[seen.job.kind]} ${seen.job.name}`, `Created ${words.time(seen.job.created)}`),
    card(null, status, outlet, log),
    seen.job.kind !== "training" && card("Settings", settingsOf(seen.job)),
    isRun && [curveCard, features, card("Leaderboard", board)],
  ];
}

function summary(seen, path, outlet) {
  const { job: own, task, trials } = seen;
  const line = (...content) => row(h("div", { class: "wide" }, state(own.state)), content);
  if (!own.finished) return line(action("Cancel", () => post(`${path}/cancel`), outlet));
  const isKept = new Date(own.model_until) > new Date();
  const file = (text, route, attributes) => isKept && action(`Download ${text}`, () => download(`${path}/${route}`), outlet, attributes);
  const submission = own.kind === "solution" && file("the submission", "submission", { class: "primary" });
  if (!own.result) return [line(again(own, outlet), submission), own.error && failure(own.error), own.state !== "failed" && h("p", null, whatIsKept(own, task, trials))];
  if (own.kind === "training") return [line(), trained(own.result)];
  if (own.kind === "compaction") return [line(file("the ONNX file", "onnx", { class: "primary" })), compacted(own.result)];
  if (own.kind === "ingestion") {
    return [line(!own.result.dry_run && batchRemoval(own.result.source, outlet, (gone) => put(outlet, notice(removed(gone))))), ingested(own.result)];
  }
  const { status, latency, verdicts, decisions, notices, findings, test } = own.result;
  const isBlend = own.result.trials.filter((trial) => trial.weight).length > 1;
  return [
    row(h("div", { class: "wide" }, state(own.state), headline(own.result)),
      submission, link(isKept ? "Use the model" : "See the model's page", at`/models/${own.id}`, {}, { class: submission ? "button" : "button primary" }), again(own, outlet)),
    status === "stopped" && notice("The run was stopped. This is the best model of the trials that had finished."),
    status === "too_slow" && failure(`No model met the limit on latency. This is the fastest, at ${words.fixed(latency, 1)} ms for a row.`),
    scoresOf(own.result),
    isKept && row(test?.predictions && !submission && file("the test rows' predictions", "predictions"), file("the model", "model"), file("the report", "report"), file("one pipeline's code", "code")),
    note(
      latency != null && status !== "too_slow" && `One row takes ${words.fixed(latency, 1)} ms. `,
      isKept ? `The model is kept until ${words.time(own.model_until)}. ` : "The model has been deleted, as its time was up. ",
      isKept && isBlend && "It is a blend, and the code is that of the preferred single pipeline. ",
      task?.written && taskLink(own.result.task.id, "See the task in the graph")),
    findings.map(finding), notices.map(notice), bullets(verdicts),
    decisions.length > 0 && folded(words.counted(decisions.length, "decision"), false, bullets(decisions)),
  ];
}

function trained(result) {
  const verdict = (what, { version, promoted, reason }) => h("p", null, version ? `${what} is ${promoted ? "" : "not "}promoted. ${reason}` : reason);
  return [verdict("The new version", result), result.feature_network && verdict("The feature network's version", result.feature_network), link("See all versions", "/learning")];
}

function compacted({ megabytes, milliseconds, not_exported: lacking, targets, notices }) {
  return [
    facts([["Size", `${megabytes} MB`], ["Time for one row", `${milliseconds} ms`]]),
    table([
      ["Target", (each) => each.target, "words"],
      ["Agreement with the model", (each) => `${words.fixed(each.agreement, 3)} ${each.outputs.length > 1 ? "of the labels" : "by R²"}`, "number"],
      ["Its score, and the model's", ({ metric, scores }) => (scores ? `${words.metric(metric)} ${words.score(scores.compact)}, ${words.score(scores.model)}` : "–"), "number"],
    ], targets),
    [...lacking, ...notices].map(notice),
  ];
}

function whatIsKept(own, task, trials) {
  if (!own.started) return "It never started.";
  if (own.kind === "ingestion") return "Whatever it had written by then is in the graph.";
  if (task?.written && trials.length) return ["The outcomes measured by then are in the graph. ", taskLink(task.id, "See the task in the graph")];
  return "It stopped before it had a result.";
}

function leaderboard({ job: own, task, trials, caseTrials }) {
  if (!trials.length && !own.finished) return loading(own.state === "queued" ? "Waiting for its turn" : "Fitting the first pipeline");
  const loss = ({ score }) => (score === null ? Number.MAX_VALUE : task.higher_is_better ? -score : score);
  const isSeveral = task?.targets?.length > 1;
  const rows = own.result?.trials ?? (isSeveral ? trials.toReversed() : trials.toSorted((a, b) => loss(a) - loss(b)));
  const named = (trial) => [
    pipelineLink(trial.pipeline, trial.description, task?.problem), aside(h("code", null, trial.pipeline)),
    trial.status === "failed" && h("div", { class: "small" }, trial.cause),
  ];
  const columns = [
    ["Pipeline", named, "words"],
    [task && !isSeveral ? words.metric(task.metric) : "Score", (trial) => (trial.score === null ? state(trial.status) : words.score(trial.score)), "number"],
    ["Blend", (trial) => (trial.weight ? words.percent(trial.weight) : ""), "number"],
    ["CPU", (trial) => words.seconds(trial.seconds), "number"],
  ];
  const notes = [
    caseTrials.length > 0 && `These scores are on the usual folds. ${words.counted(caseTrials.length, "more trial")} measured other kinds of new rows. `,
    own.result && rows.length > 1 && "The run's score is corrected for having picked the best of many. These scores are not, so the top ones may look better. ",
    rows.some((trial) => trial.status === "partial") && "A partial trial was dropped after its first fold, and has no rank.",
  ];
  return [notes.some(Boolean) && note(notes), table(columns, rows, "No trial finished.")];
}

function curveOf({ task, trials }) {
  const scored = trials.filter((trial) => trial.score !== null);
  const better = task.higher_is_better ? Math.max : Math.min;
  const [x, y] = [scored.map((trial) => trial.elapsed), scored.map((trial) => trial.score)];
  let best = y[0];
  return {
    traces: [
      { name: "Best so far", x, y: y.map((score) => (best = better(best, score))), mode: "lines", line: { shape: "hv", color: colour("accent"), width: 2.5 }, hoverinfo: "skip" },
      { name: "Trials", x, y, mode: "markers", marker: { color: colour("pipeline"), size: 8 },
        text: scored.map((trial) => asText(words.modelAndSteps(trial.description)[0])), hovertemplate: "%{text}<br>%{y:.5g}<extra></extra>" },
    ],
    x: { title: "Seconds", range: [0, 1.05 * Math.max(task.budget ?? 0, x.at(-1))] },
    y: { title: `${words.metric(task.metric)} (${task.higher_is_better ? "higher" : "lower"} is better)`, range: paddedRange(y) },
  };
}
