// Choosing files. They cannot be kept in the address, so each page's are kept here while others are visited.

import { CONTROLS } from "../../names.js";
import { h, put } from "../dom.js";

const kept = new Map();

/** The files of the page at `path`, as a list for each field. */
export function filesOf(path) {
  if (!kept.has(path)) kept.set(path, {});
  return kept.get(path);
}

export const keepFiles = (path, files) => kept.set(path, { ...files });

export const only = (files, names) => Object.fromEntries(names.map((name) => [name, files[name] ?? []]));

/** A large target for the page's main files. `hint()` says what to drop. */
export function dropZone(files, { label, invitation, hint, multiple, onchange }) {
  const input = h("input", { type: "file", "aria-label": label, multiple });
  const [title, detail] = [h("strong"), h("span")];
  const zone = h("label", { class: "drop" }, title, detail, input);
  zone.show = () => {
    const names = (files.file ?? []).map((file) => file.name);
    zone.classList.toggle("filled", names.length > 0);
    put(title, names.join(", ") || invitation);
    put(detail, names.length ? "Drop or choose another" : hint());
  };
  const choose = (chosen) => {
    if (!chosen.length) return;
    const before = files.file;
    files.file = [...chosen].slice(0, input.multiple ? undefined : 1);
    input.value = ""; // so that the same file can be chosen again
    zone.show();
    onchange(before);
  };
  input.addEventListener("change", () => choose(input.files));
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    choose(event.dataTransfer.files);
  });
  zone.show();
  return Object.assign(zone, { input });
}

/** A control for a further field's files, which lists those chosen. */
export function filePicker(files, name, { label = CONTROLS[name], multiple, accept, onchange } = {}) {
  const [input, list] = [h("input", { type: "file", "aria-label": label, multiple, accept }), h("div", { class: "chips" })];
  const set = (chosen) => {
    files[name] = chosen;
    show();
    onchange?.();
  };
  const removal = (file) => h("button", { type: "button", class: "chip plain", "aria-label": `Remove ${file.name}`, onclick: () => {
    set(files[name].filter((each) => each !== file));
    input.focus();
  } }, `${file.name} ×`);
  const show = () => put(list, (files[name] ?? []).map(removal));
  input.addEventListener("change", () => {
    const chosen = [...input.files];
    const others = multiple ? (files[name] ?? []).filter((file) => !chosen.some((each) => each.name === file.name)) : [];
    input.value = "";
    if (chosen.length) set([...others, ...chosen]);
  });
  show();
  return h("div", { class: "picker wide" }, h("label", null, h("span", null, label), h("span", { class: "button" }, multiple ? "Add files" : "Choose a file", input)), list);
}
