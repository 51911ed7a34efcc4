// The scores that a finished run reports.

import { h } from "../dom.js";
import * as words from "../words.js";
import { note } from "./basics.js";
import { table } from "./tables.js";

export const headline = ({ task, score, targets }) =>
  h("div", { class: "headline" }, task.metric === "mixed" ? words.counted(targets.length, "target") : `${words.metric(task.metric)} ${words.score(score)}`);

export function scoresOf({ task, score, scores = [], interval, targets = [] }) {
  const byCase = [
    ["When it applies", (each) => each.applies, "words"],
    [words.metric(task.metric), (each) => words.score(each.score), "number"],
    ["95% interval", (each) => words.span(each.interval), "number"],
  ];
  const byTarget = [
    ["Target", (each) => each.target, "words"],
    ["Metric", (each) => (each.metric ? words.metric(each.metric) : "A constant is predicted")],
    ["Score", (each) => words.score(each.score), "number"],
    ["95% interval", (each) => words.span(each.interval), "number"],
  ];
  const cautious = score === null ? "It was stopped before the cautious score was measured." : "The headline is the cautious score.";
  return [
    note(scores.length ? cautious : `The score to expect on new rows${interval ? `, with a 95% interval from ${words.span(interval)}` : ""}.`),
    scores.length > 0 && table(byCase, scores),
    targets.length > 0 && table(byTarget, targets),
  ];
}
