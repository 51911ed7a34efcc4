// Start a job, show what it was started with, and start it again.

import { CONTROLS } from "../../names.js";
import { at, post } from "../api.js";
import { h } from "../dom.js";
import { href } from "../location.js";
import * as words from "../words.js";
import { action, facts, link } from "./basics.js";
import { keepFiles } from "./files.js";

const FORMS = { run: ["/", "/runs"], solution: ["/solve", "/solutions"], ingestion: ["/ingest", "/ingestions"] };
const USUAL_BUDGET = 60; // of a run that was given neither a budget nor a number of trials
const LABELS = { ...CONTROLS, file: "File", tables: "Tables", pipeline: "Only the pipelines", refit_of: "Refit of", model_of: "Model of" };

// The files of each job of this visit, as the server deletes its uploads.
const uploaded = new Map();

export const labelOf = (name) => (Object.hasOwn(LABELS, name) ? LABELS[name] : words.capitalised(name));

/** `form` has the settings and the files as its page shows them, if that is not as they are sent. */
export async function startJob(route, values, files = {}, form = null) {
  const job = await post(route, values && { ...values, ...files });
  uploaded.set(job.id, { files: { ...files }, form });
  location.hash = href(at`/jobs/${job.id}`);
}

export function settingsOf({ settings, files }) {
  const spelt = ([name, value]) => {
    if (name.endsWith("_of")) return link(value, at`/models/${value}`);
    return name === "metric" ? words.metric(value) : value === true ? "Yes" : words.shortened([value].flat().join(", "), 400);
  };
  return facts([...Object.entries(files), ...Object.entries(settings)].map((entry) => [labelOf(entry[0]), spelt(entry)]));
}

/** A button that repeats the job, if this page still has its files, and a link to its form with every setting. */
export function again(job, outlet) {
  if (job.settings.refit_of) return link("Refit again", at`/models/${job.settings.refit_of}`, {}, { class: "button" });
  if (!Object.hasOwn(FORMS, job.kind) || job.settings.dry_run) return null;
  const [page, route] = FORMS[job.kind];
  const { files, form } = uploaded.get(job.id) ?? {};
  // A batch's manifest was made by its page, so only its tables are asked for.
  const named = job.files.tables ? { file: job.files.tables } : job.files;
  const needs = files ? [] : Object.entries(named).flatMap(([name, own]) => own.map((file) => `${name}:${file}`));
  const budget = job.kind === "run" && !job.settings.trials ? { budget: USUAL_BUDGET } : {};
  const change = h("a", { class: "button", href: href(page, form?.settings ?? { ...budget, ...job.settings, needs }), onclick: () => keepFiles(page, form?.files ?? files) },
    files ? "Change the settings" : "Choose the file to run again");
  return [files && action("Run again", () => startJob(route, job.settings, files), outlet), change];
}
