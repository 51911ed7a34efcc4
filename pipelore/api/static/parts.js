// The pieces that several views are built from.

import { at } from "./api.js";
import { h, put } from "./dom.js";
import { current, href, hrefWith, remember } from "./location.js";
import * as words from "./words.js";

const TONES = { complete: "good", succeeded: "good", running: "busy", queued: "plain", cancelled: "plain", partial: "plain" };

export const heading = (title, ...lead) => [h("h1", null, title), h("p", { class: "lead" }, lead)];
export const card = (title, ...content) => h("section", { class: "card" }, title && h("h2", null, title), content);
export const empty = (...content) => h("p", { class: "empty" }, content);
export const loading = (text = "Loading") => h("p", { class: "loading", role: "status" }, text);
export const notice = (text) => h("p", { class: "notice" }, text);
export const failure = (error) => h("p", { class: "error", role: "alert" }, error.message ?? error);
export const finding = ({ kind, message, action: advice }) =>
  h("p", { class: kind === "leak" ? "error" : "notice", role: kind === "leak" && "alert" },
    h("b", null, `${kind[0].toUpperCase()}${kind.slice(1).replace("_", " ")}. `), `${message} ${advice}`);
export const chip = (text, tone = "plain") => h("span", { class: `chip ${tone}` }, text);
export const state = (name) => chip(name.replaceAll("_", " "), TONES[name] ?? "bad");
export const taskLink = (id, name) => h("a", { href: href(at`/tasks/${id}`) }, name);
export const exploreLink = (kind, id) =>
  h("a", { class: "button", href: href("/explore", { open: `20:${kind}:${id}` }) }, "Explore the graph from here");

export const patterns = (names) =>
  h("span", { class: "chips" }, names.map((pattern) => h("a", { class: "chip", href: href("/tasks", { pattern }) }, pattern)));

export function pipelineLink(id, description) {
  const [model, steps] = words.modelAndSteps(description);
  return [h("a", { href: href(at`/pipelines/${id}`) }, model), steps && h("div", { class: "muted small" }, steps)];
}

export const facts = (entries) =>
  h("dl", null, entries.filter(([, value]) => value || value === 0).map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));

/** Each column is [title, cell of a row, class]. */
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (row) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row)));
  const titles = columns.map(([title, , kind]) => h("th", { class: kind, scope: "col" }, title));
  return h("div", { class: "scroll" },
    h("table", null, h("thead", null, h("tr", null, titles)), h("tbody", null, rows.map((row) => h("tr", null, cells(row))))));
}

/** One page of a list as a table, with links to those on either side. `name` holds the offset in the address. */
export function paged(columns, page, whenEmpty, name = "offset") {
  const pastTheEnd = ["The list ends before this page. ", h("a", { href: hrefWith({ [name]: null }) }, "Go to its start")];
  return [table(columns, page.items, page.total ? pastTheEnd : whenEmpty), pager(page, name)];
}

function pager({ items, total, offset, limit }, name) {
  if (!items.length || items.length === total) return null;
  const link = (text, to) => h("a", { id: `${name}-${text}`, href: hrefWith({ [name]: to || null }) }, text);
  return h("nav", { class: "pager", "aria-label": "Paging" },
    h("span", { class: "muted" }, `${words.count(offset + 1)}–${words.count(Math.min(offset + limit, total))} of ${words.count(total)}`),
    offset > 0 && link("Previous", Math.max(0, offset - limit)),
    offset + limit < total && link("Next", offset + limit));
}

/** A control that starts from, and keeps, its value in the address. `choices` are [value, text]. */
export function field(label, name, { choices, onchange, wide, ...attributes } = {}) {
  const control = choices
    ? h("select", { name, ...attributes }, choices.map(([value, text]) => h("option", { value }, text)))
    : h("input", { name, ...attributes });
  const given = current().query.get(name);
  if (given !== null && (!choices || choices.some(([value]) => value === given))) control.value = given;
  control.addEventListener("input", () => {
    remember({ [name]: control.value, offset: null });
    onchange?.();
  });
  return h("label", { class: wide && "wide" }, h("span", null, label), control);
}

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
