// What an ingestion added or, in a preview, would add.

import { h } from "../dom.js";
import * as words from "../words.js";
import { bullets, facts, folded, link, note, notice, taskLink } from "./basics.js";
import { table } from "./tables.js";

const SHOWN_AT_ONCE = 10;

export function ingested(report) {
  const { source, dry_run: isPreview, tasks, task_list: listed = [], cannot_run: stuck = [], comparisons = [], code = [], errors, notices } = report;
  const reasons = [...Map.groupBy(errors, (error) => error.message)].map(([message, group]) => ({ message, places: group.map((each) => each.place) }));
  const places = ({ places: all }) => (all.length > SHOWN_AT_ONCE ? folded(words.counted(all.length, "place"), false, all.join("; ")) : all.join("; "));
  const isStored = !isPreview && report.outcomes + report.known + code.length > 0;
  return [
    isPreview && h("p", null, h("b", null, "This is a preview. "), "Nothing has been written yet."),
    facts([
      ["Batch", isStored ? link(source, "/tasks", { source }) : source], ["Tasks", words.count(tasks)], ["New outcomes", words.count(report.outcomes)],
      [isPreview ? "To be measured here" : "Measured here", report.measured > 0 && words.count(report.measured)], ["Known already", words.count(report.known)],
      ["New pipelines", `${words.count(report.pipelines)}, of which ${words.count(report.runnable)} can run here`],
    ]),
    listed.length > 0 && folded(words.counted(tasks, "task"), listed.length <= SHOWN_AT_ONCE,
      bullets(listed.map(({ id, name }) => (isStored ? taskLink(id, name) : name))), tasks > listed.length && note(`These are the first ${listed.length}.`)),
    comparisons.map(({ name, verdict }) => h("p", null, `${name}. ${verdict}`)),
    notices.map(notice),
    reasons.length > 0 && [h("h3", null, `Skipped (${words.count(errors.length)})`), table([["Where", places, "words"], ["Why", (each) => each.message, "words"]], reasons)],
    stuck.length > 0 && [
      h("h3", null, "Pipelines that cannot run here"),
      table([
        ["Pipelines", ({ count, pipelines: [first] }) => `${first}${count > 1 ? ` and ${words.count(count - 1)} more` : ""}`, "words"], ["Why", (each) => each.reason, "words"],
      ], stuck),
    ],
  ];
}
