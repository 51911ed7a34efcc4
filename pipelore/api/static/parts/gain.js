// A recommendation's expected gain, its model under the library's names, and the past tasks behind it.

import { h } from "../dom.js";
import * as words from "../words.js";
import { chip, copyable, taskLink } from "./basics.js";
import { table } from "./tables.js";

const SOURCES = { starter: "for the starter knowledge", run: "in a run", rerun: "in a run" };

const inBatch = (source, name) => (source === `python:${name}` ? "when it was recorded" : `in the batch “${source}”`);
export const provenance = ({ source, name }) => (Object.hasOwn(SOURCES, source) ? SOURCES[source] : inBatch(source, name));
const nameOf = (cited) => [cited.own && [chip("yours", "good"), " "], taskLink(cited.task, cited.name)];
const withRange = (spell, middle, [low, high]) => `${spell(middle)} (${spell(low)} to ${spell(high)})`;

/** One line, for the list of picks. */
export function gainInBrief({ expected_gain: gain, is_default: isDefault }) {
  if (isDefault) return "The default";
  return gain && `Expected gain ${withRange(words.gain, gain.share, gain.share_range)}`;
}

export function expectedGain(found, { expected_gain: gain, is_default: isDefault }) {
  if (isDefault) return h("p", null, "This is the default, over which the gains of the others are measured.");
  if (!gain) return found.past_tasks > 0 && h("p", { class: "muted" }, "Too few past tasks have measured it beside the default to expect a gain.");
  const versions = gain.earlier_versions;
  const basis = versions
    ? `${words.counted(versions, "version")} of this table${gain.tasks > versions ? `, which counts most, and on ${words.counted(gain.tasks - versions, "other task")}` : ""}`
    : words.counted(gain.tasks, "past task");
  return h("div", { class: "gain" },
    h("p", null, h("span", { class: "headline" }, words.gain(gain.share)), ` expected gain (${gain.share_range.map(words.gain).join(" to ")})`,
      gain.score_change !== null && `, or ${inMetric(found.task.metric, gain)}`),
    h("p", { class: "muted small" },
      `A gain is the share of the default's loss that it removes, and is within its range ${words.percent(gain.coverage)} of the time. The default is `,
      h("code", null, found.default.brief), `. Both were measured on ${basis}.`));
}

function inMetric(metric, { score_change: change, score_change_range: range }) {
  // All three get the decimals that give the largest two digits.
  const decimals = Math.min(100, Math.max(0, 1 - Math.floor(Math.log10(Math.max(...[change, ...range].map(Math.abs)) || 1))));
  return `${words.metric(metric)} ${withRange(words.signedTo(decimals), change, range)}`;
}

export function model({ estimator }) {
  return estimator && [
    estimator.is_own ? h("p", null, "Pipelore's own ", h("code", null, estimator.brief)) : copyable([...estimator.imports, "", estimator.call].join("\n"), "model"),
    estimator.note && h("p", { class: "muted small" }, estimator.note),
  ];
}

export function pastTasks({ task }, { evidence, is_default: isDefault }) {
  const gainOn = (cited) => [words.gain(cited.gain), cited.metric !== task.metric && h("div", { class: "muted small" }, `by ${words.metric(cited.metric)}`)];
  return evidence.length > 0 && table([
    ["Past task", (cited) => [nameOf(cited), h("div", { class: "muted small" }, remarks(cited, task))], "words"],
    ["Weight", (cited) => words.percent(cited.weight), "number"],
    ["Rank", (cited) => words.rank(cited.rank, cited.compared), "number"],
    ["Gain", (cited) => (cited.gain === null || isDefault ? "–" : gainOn(cited)), "number"],
  ], evidence);
}

export const likeness = (cited, task) =>
  cited.earlier_version ? (cited.task === task.id ? "this table" : "an earlier version") : cited.shared_patterns.join(", ") || "a similar profile";

function remarks(cited, task) {
  const where = provenance(cited);
  return [
    cited.earlier_version && likeness(cited, task),
    cited.shared_words?.length && `shares the words ${cited.shared_words.join(", ")}`,
    cited.by_algorithm && "the rank of its algorithm",
    cited.measured ? cited.own && `measured ${where}` : `only claimed, ${where}`,
  ].filter(Boolean).join("; ");
}
