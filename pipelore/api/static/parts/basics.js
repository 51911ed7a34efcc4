// Text, links, buttons and messages.

import { at } from "../api.js";
import { h, put } from "../dom.js";
import { href } from "../location.js";
import * as words from "../words.js";

const TONES = { complete: "good", succeeded: "good", holds: "good", better: "good", running: "busy", queued: "plain", cancelled: "plain", partial: "plain", unknown: "plain" };

export const heading = (title, ...lead) => [h("h1", null, title), h("p", { class: "lead" }, lead)];
export const card = (title, ...content) => h("section", { class: "card" }, title && h("h2", null, title), content);
export const row = (...content) => h("div", { class: "row" }, content);
export const note = (...content) => h("p", { class: "muted small" }, content);
export const aside = (...content) => h("div", { class: "muted small" }, content);
export const empty = (...content) => h("p", { class: "empty" }, content);
export const loading = (text = "Loading") => h("p", { class: "loading", role: "status" }, text);
export const notice = (text) => h("p", { class: "notice" }, text);
export const failure = (error) => h("p", { class: "error", role: "alert" }, error.message ?? error);
export const finding = ({ kind, message, action: advice }) =>
  h("p", { class: kind === "leak" ? "error" : "notice", role: kind === "leak" && "alert" }, h("b", null, `${words.capitalised(kind)}. `), `${message} ${advice}`);
export const bullets = (texts) => texts.length > 0 && h("ul", { class: "small" }, texts.map((text) => h("li", null, text)));
export const folded = (title, isOpen, ...content) => h("details", { open: isOpen }, h("summary", null, title), content);
export const chip = (text, tone = "plain") => h("span", { class: `chip ${tone}` }, text);
export const state = (name) => chip(name.replaceAll("_", " "), TONES[name] ?? "bad");

export const link = (text, path, values, attributes) => h("a", { href: href(path, values), ...attributes }, text);
export const taskLink = (id, name) => link(name, at`/tasks/${id}`);
export const inExplorer = (kind, id) => href("/explore", { open: `20:${kind}:${id}` });
export const nodeLink = (text, kind, id, attributes) => h("a", { href: inExplorer(kind, id), ...attributes }, text);
export const exploreLink = (kind, id) => nodeLink("Explore the graph from here", kind, id, { class: "button" });
export const patterns = (names) => h("span", { class: "chips" }, names.map((pattern) => link(pattern, "/tasks", { pattern }, { class: "chip" })));

/** `problem` is that of the task from which the link leads, so that the pipeline's page has code for it. */
export const pipelinePath = (id, problem) => href(at`/pipelines/${id}`, { problem: words.PROBLEMS.includes(problem) ? problem : null });

export function pipelineLink(id, description, problem) {
  const [model, steps] = words.modelAndSteps(description);
  return [h("a", { href: pipelinePath(id, problem) }, model), steps && aside(steps)];
}

export const facts = (entries) =>
  h("dl", null, entries.filter(([, value]) => value || value === 0).map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));

/** A part of the page that fills itself. `reload()` fills it again, and the latest call wins. */
export function live(content, text) {
  const element = h("div", null, loading(text));
  let latest = 0;
  element.reload = async () => {
    const turn = ++latest;
    const retry = ({ status = 500 }) =>
      (status === 401 || status >= 500) && h("button", { onclick: element.reload }, status === 401 ? "Enter a key" : "Try again");
    const made = await content().catch((error) => [failure(error), retry(error)]);
    if (turn === latest) put(element, made);
  };
  element.ready = element.reload();
  return element;
}

/** A button that waits for its work, and shows any failure in `outlet`. */
export function action(text, work, outlet, attributes) {
  const button = h("button", { type: "button", ...attributes }, text);
  button.addEventListener("click", async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    put(outlet);
    await work().catch((error) => put(outlet, failure(error)));
    button.ariaBusy = null;
  });
  return button;
}

/** Ask before something that cannot be undone. Gives whether the user agreed. */
export function confirmed(question, consequence, verb) {
  const dialog = h("dialog", { "aria-label": question },
    h("form", { method: "dialog" }, h("h2", null, question), h("p", null, consequence),
      h("button", { value: "", autofocus: true }, "Keep it"), h("button", { class: "danger", value: "yes" }, verb)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/** Code, with a button that copies it. */
export function copyable(text, what) {
  const block = h("pre", null, text);
  const button = h("button", { "aria-label": `Copy the ${what}` }, "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // Over plain HTTP from another machine there is no clipboard.
      getSelection().selectAllChildren(block);
      button.textContent = "Selected";
    }
  });
  return h("div", { class: "code" }, block, button);
}
