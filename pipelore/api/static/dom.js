// Elements are only ever built from nodes and text, so nothing that a user named is read as HTML.

export const h = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replace an element's content. Lists are flattened, and false and null are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, children);
}

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const libraries = new Map();

/** Load a large script when it is first needed. */
export function library(name) {
  if (!libraries.has(name)) {
    const loading = new Promise((resolve, reject) => {
      const onerror = () => {
        libraries.delete(name);
        reject(new Error(`Could not load ${name} from the server.`));
      };
      document.head.append(h("script", { src: `lib/${name}`, onload: resolve, onerror }));
    });
    libraries.set(name, loading);
  }
  return libraries.get(name);
}
