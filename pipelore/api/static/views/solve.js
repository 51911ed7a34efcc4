import { METRICS } from "../../names.js";
import { post } from "../api.js";
import { h, put } from "../dom.js";
import { current, recall } from "../location.js";
import { action, card, chip, failure, folded, heading, live, row } from "../parts/basics.js";
import { afterAPause, choicesOf, field, isValid, settings } from "../parts/controls.js";
import { dropZone, filesOf } from "../parts/files.js";
import { askedAgain, leftovers } from "../parts/leftovers.js";
import { startJob } from "../parts/starting.js";
import { table } from "../parts/tables.js";
import * as words from "../words.js";

const SINGLE = ["train", "test", "sample", "labels", "description", "positive", "group", "time", "weight", "encoding"];
const SEVERAL = ["target", "id", "drop", "kind", "related", "link", "cutoff"];
const CORRECTIONS = ["problem", "metric", "submit", ...SEVERAL, ...SINGLE];

export default async function solve({ signal }) {
  const files = filesOf("/solve");
  if (files.file && !current().query.size) recall();
  const [outlet, result] = [h("div"), h("div")];
  const values = () => ({ ...settings(), needs: null });
  const read = async () => reading(await post("/solutions", { ...values(), ...files, dry_run: true }));
  const onchange = afterAPause(() => put(result, live(read, "Reading the competition")), signal);
  const corrections = folded("Correct the reading", CORRECTIONS.some((name) => current().query.has(name)),
    row(
      field("problem", { choices: choicesOf("Automatic", words.PROBLEMS), onchange }),
      field("metric", { choices: choicesOf("Automatic", Object.keys(METRICS), words.metric), onchange }),
      field("submit", { choices: choicesOf("Automatic", ["labels", "probability", "classes"]), onchange })),
    row(SEVERAL.map((name) => field(name, { many: true, onchange })), SINGLE.map((name) => field(name, { onchange }))));
  const start = async () => isValid(body) && startJob("/solutions", values(), files);
  const body = h("div", { hidden: !files.file }, corrections, leftovers([...CORRECTIONS, "budget"], files, onchange),
    h("div", { class: "row run" },
      field("budget", { type: "number", min: 1, max: 86400, step: "any", placeholder: "As described, or 60", onchange }), action("Solve", start, outlet, { class: "primary" })),
    outlet);
  const hint = () => askedAgain() ?? "With its description, its tables and its sample submission";
  const zone = dropZone(files, { label: "Competition", invitation: "Drop a competition's zip here, or choose it", hint, onchange: () => {
    body.hidden = false;
    onchange.now();
  } });
  if (files.file) onchange.now();
  return [heading("Solve a competition", "Pipelore works out the task from the files, and says why. Check that, and then have it write a submission."), card(null, zone, body), result];
}

const reading = ({ name, reasons, obstacle }) => card(`How ${name} is read`,
  obstacle && failure(obstacle),
  table([
    ["Point", (each) => [words.capitalised(each.point), each.is_doubt && [" ", chip("check this", "bad")]]],
    ["Reading", (each) => each.value, "words"],
    ["Why", (each) => each.reason, "words"],
  ], reasons, "Nothing could be read."));
