import { h } from "./dom.js";
import { queryOf } from "./location.js";

let asking = null;

const refused = (message, status) => Object.assign(new Error(message), { status });

async function request(path, options = {}) {
  const key = sessionStorage.getItem("key");
  const headers = { "Pipelore-Wording": "browser", ...(key && { Authorization: `Bearer ${key}` }) };
  let response;
  try {
    response = await fetch(`v1${path}`, { ...options, headers });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    await checkFiles(options.body);
    throw new Error("The server does not answer. Is it running?");
  }
  if (response.headers.has("WWW-Authenticate")) {
    const refusal = response.status === 403 ? "That key may only read. Enter one that may write." : key && "That key was refused.";
    if (await (asking ??= askForKey(refusal))) return request(path, options);
    if (response.status === 401) throw refused("This server needs a key.", 401);
  }
  if (!response.ok) {
    const body = await response.json().catch(() => null);
    throw refused(body?.error?.message ?? `The server answered with status ${response.status}.`, response.status);
  }
  return response;
}

/** A browser will not send a file that changed after it was chosen, and fails as if the network had. */
async function checkFiles(form) {
  for (const file of form?.values() ?? []) {
    if (!(file instanceof File)) continue;
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw refused(`${file.name} has changed or moved since it was chosen. Choose it again.`, 400);
    });
  }
}

function askForKey(refusal) {
  const dialog = document.getElementById("key");
  Object.assign(document.getElementById("key-refused"), { textContent: refusal, hidden: !refusal });
  dialog.querySelector("form").reset();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      asking = null;
      // A header can hold only bytes.
      const bytes = new TextEncoder().encode(dialog.querySelector("input").value.trim());
      if (dialog.returnValue) sessionStorage.setItem("key", String.fromCharCode(...bytes));
      resolve(Boolean(dialog.returnValue));
    };
  });
}

function formOf(values) {
  const form = new FormData();
  for (const [name, value] of Object.entries(values)) {
    for (const each of [value].flat()) if (each !== "" && each != null) form.append(name, each);
  }
  return form;
}

/** A path in which each ${value} is escaped. */
export const at = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export const get = async (path, values = {}) => (await request(`${path}?${queryOf(values)}`)).json();

export const post = async (path, values) =>
  (await request(path, { method: "POST", body: values && formOf(values) })).json();

export const remove = async (path) => (await request(path, { method: "DELETE" })).json();

export async function getAll(path, values = {}) {
  const items = [];
  for (;;) {
    const page = await get(path, { ...values, offset: items.length, limit: 500 });
    items.push(...page.items);
    if (items.length >= page.total || !page.items.length) return items;
  }
}

/** A plain link could not send the key. */
export async function download(path) {
  const response = await request(path);
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  save(name, await response.blob());
}

export function save(name, blob) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** A job's events as [name, data]. EventSource could not send the key. */
export async function* events(path, signal) {
  const response = await request(path, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const found = block.match(/\nevent: (\w+)\ndata: (.*)/s);
      if (found) yield [found[1], JSON.parse(found[2])];
    }
  }
}
