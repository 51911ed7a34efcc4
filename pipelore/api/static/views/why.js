// The "why" graph: the user's table, the past tasks that argue for one pipeline, and the pipelines.

import { at } from "../api.js";
import { h, svg } from "../dom.js";
import { href } from "../location.js";
import { empty } from "../parts.js";
import * as words from "../words.js";
import { likeness, pastTasks } from "./gain.js";

const [WIDTH, TOP, PITCH, BOX] = [680, 26, 66, 46];
const [OWN, PAST, PIPELINES] = [{ x: 1, width: 108 }, { x: 184, width: 204 }, { x: 520, width: 159 }];
const ruler = h("canvas").getContext("2d");

const rankOn = (cited) => `${words.rank(cited.rank, cited.compared)}${cited.measured ? "" : "*"}`;

export function why(found, chosen) {
  const { task, recommendations, past_tasks: nearest } = found;
  const { evidence } = recommendations[chosen];
  if (!evidence.length) {
    return empty(nearest ? "No similar task has tried this pipeline. It is judged by those that are like it." : "The graph holds no solved task to argue from yet.");
  }
  const rows = Math.max(evidence.length, recommendations.length);
  const middle = (place, among) => TOP + PITCH * (place + (rows - among + 1) / 2);
  const ownY = middle(0, 1);
  const pastY = (place) => middle(place, evidence.length);
  const pipelineY = (place) => middle(place, recommendations.length);

  const edges = evidence.map((cited, place) => [
    edge(OWN, ownY, PAST, pastY(place), "task", 1 + 10 * cited.weight),
    recommendations.map((each, other) => each.evidence.some(({ task: id }) => id === cited.task) &&
      edge(PAST, pastY(place), PIPELINES, pipelineY(other), "pipeline", other === chosen ? 1 + 10 * cited.weight : 1, other !== chosen)),
  ]);
  const labels = evidence.map((cited, place) => [
    svg("text", { class: "on-edge", x: PAST.x - 5, y: pastY(place) - 9, "text-anchor": "end" }, words.percent(cited.weight)),
    svg("text", { class: "on-edge", x: PAST.x + PAST.width + 6, y: pastY(place) - 9 }, rankOn(cited)),
  ]);
  const titles = [[OWN, "Your table"], [PAST, "Similar tasks"], [PIPELINES, "Pipelines"]].map(([column, title]) =>
    svg("text", { class: "second", x: column.x + column.width / 2, y: 14, "text-anchor": "middle" }, title));
  const past = evidence.map((cited, place) =>
    svg("a", { href: href(at`/tasks/${cited.task}`), "aria-label": `${cited.name}: ${words.percent(cited.weight)} of the evidence, ${words.rank(cited.rank, cited.compared)}` },
      box(PAST, pastY(place), cited.own ? "table" : "task", cited.name, `${cited.own ? "yours: " : ""}${likeness(cited, task)}`)));
  const pipelines = recommendations.map((each, place) =>
    svg("a", { href: href(at`/pipelines/${each.pipeline}`), class: place !== chosen && "faint" },
      box(PIPELINES, pipelineY(place), "pipeline", `${place + 1}. ${each.summary.split(/ \(|, | after /)[0]}`, `about ${words.seconds(each.expected_seconds)}`)));

  return [
    h("div", { class: "optional" },
      svg("svg", { class: "why", viewBox: `0 0 ${WIDTH} ${TOP + PITCH * rows}`, role: "group", "aria-label": "Evidence" },
        titles, edges, box(OWN, ownY, "table", task.name, words.counted(task.rows, "row")), past, pipelines, labels)),
    pastTasks(found, recommendations[chosen]),
    h("p", { class: "muted small" },
      `These speak most for it among the ${words.counted(nearest, "task")} nearest to your table, your own first. A weight is a task's share of the case for this pipeline. The rank and the gain are what it earned there.`,
      evidence.some((cited) => !cited.measured) && " * By another tool's scores, which Pipelore has not measured."),
  ];
}

function edge(from, fromY, to, toY, kind, width, isFaint) {
  const [start, end] = [from.x + from.width, to.x];
  // It runs straight beside the past task, where its label is.
  const [left, right] = from === PAST ? [start + 72, end] : [start, end - 34];
  const bend = (left + right) / 2;
  return svg("path", { d: `M${start} ${fromY}H${left}C${bend} ${fromY} ${bend} ${toY} ${right} ${toY}H${end}`, "stroke-width": width, style: `--hue: var(--${kind})`, class: isFaint && "faint" });
}

function box({ x, width }, y, kind, title, detail) {
  const line = (text, size, attributes) => svg("text", { x: x + 8, "font-size": size, ...attributes }, fitted(text, size, width - 16));
  return svg("g", { style: `--hue: var(--${kind})` },
    svg("title", null, `${title}\n${detail}`),
    svg("rect", { x, y: y - BOX / 2, width, height: BOX, rx: 7 }),
    line(title, 12.5, { y: y - 3 }),
    line(detail, 11, { class: "second", y: y + 13 }));
}

function fitted(text, size, room) {
  ruler.font = `${size}px system-ui, sans-serif`;
  let length = text.length;
  while (ruler.measureText(words.shortened(text, length)).width > room) length--;
  return words.shortened(text, length);
}
