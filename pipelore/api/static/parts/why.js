// Why a pipeline is recommended: the user's table, the past tasks that argue for it, and the pipelines.

import { at } from "../api.js";
import { svg } from "../dom.js";
import { href } from "../location.js";
import * as words from "../words.js";
import { empty, note, pipelinePath } from "./basics.js";
import { box, columnTitle, edge, frame, middle } from "./diagram.js";
import { likeness, pastTasks } from "./gain.js";

const [OWN, PAST, PIPELINES] = [{ x: 1, width: 108 }, { x: 184, width: 204 }, { x: 520, width: 159 }];

const rankOn = (cited) => `${words.rank(cited.rank, cited.compared)}${cited.measured ? "" : "*"}`;

export function why(found, chosen) {
  const { task, recommendations, past_tasks: nearest } = found;
  const { evidence } = recommendations[chosen];
  if (!evidence.length) {
    return empty(nearest ? "No similar task has tried this pipeline. It is judged by those that are like it." : "The graph holds no solved task to argue from yet.");
  }
  const rows = Math.max(evidence.length, recommendations.length);
  const ownY = middle(0, 1, rows);
  const pastY = (place) => middle(place, evidence.length, rows);
  const pipelineY = (place) => middle(place, recommendations.length, rows);

  const edges = evidence.map((cited, place) => [
    edge(OWN, ownY, PAST, pastY(place), { hue: "task", width: 1 + 10 * cited.weight, tail: 34 }),
    recommendations.map((each, other) => each.evidence.some(({ task: id }) => id === cited.task) &&
      edge(PAST, pastY(place), PIPELINES, pipelineY(other), { hue: "pipeline", width: other === chosen ? 1 + 10 * cited.weight : 1, isFaint: other !== chosen, lead: 72 })),
  ]);
  const labels = evidence.map((cited, place) => [
    svg("text", { class: "on-edge", x: PAST.x - 5, y: pastY(place) - 9, "text-anchor": "end" }, words.percent(cited.weight)),
    svg("text", { class: "on-edge", x: PAST.x + PAST.width + 6, y: pastY(place) - 9 }, rankOn(cited)),
  ]);
  const titles = [columnTitle(OWN, "Your table"), columnTitle(PAST, "Similar tasks"), columnTitle(PIPELINES, "Pipelines")];
  const past = evidence.map((cited, place) =>
    svg("a", { href: href(at`/tasks/${cited.task}`), "aria-label": `${cited.name}: ${words.percent(cited.weight)} of the evidence, ${words.rank(cited.rank, cited.compared)}` },
      box(PAST, pastY(place), cited.own ? "table" : "task", cited.name, `${cited.own ? "yours: " : ""}${likeness(cited, task)}`)));
  const pipelines = recommendations.map((each, place) =>
    svg("a", { href: pipelinePath(each.pipeline, task.problem), class: place !== chosen && "faint" },
      box(PIPELINES, pipelineY(place), "pipeline", `${place + 1}. ${each.summary.split(/ \(|, | after /)[0]}`, `about ${words.seconds(each.expected_seconds)}`)));

  return [
    frame(rows, "Evidence", titles, edges, box(OWN, ownY, "table", task.name, words.counted(task.rows, "row")), past, pipelines, labels),
    pastTasks(found, recommendations[chosen]),
    note(
      `These speak most for it among the ${words.counted(nearest, "task")} nearest to your table, your own first. A weight is a task's share of the case for this pipeline. The rank and the gain are what it earned there.`,
      evidence.some((cited) => !cited.measured) && " * By another tool's scores, which Pipelore has not measured."),
  ];
}
