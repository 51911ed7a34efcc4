// A view's state is in the address, as #/path?name=value.

export function current() {
  const [path, ...rest] = (location.hash.slice(1) || "/").split("?");
  return { path, query: new URLSearchParams(rest.join("?")) };
}

export function queryOf(values) {
  const entries = Object.entries(values).flatMap(([name, value]) => [value].flat().map((v) => [name, v]));
  return new URLSearchParams(entries.filter(([, value]) => value !== "" && value != null));
}

export function href(path, values = {}) {
  const query = `${queryOf(values)}`;
  return `#${path}${query && `?${query}`}`;
}

/** The present address with some values changed. A null removes one. */
export function hrefWith(changes) {
  const { path, query } = current();
  const values = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  return href(path, { ...values, ...changes });
}

const remembered = new Map();

/** Note a change in the address without drawing the page again. */
export function remember(changes) {
  history.replaceState(null, "", hrefWith(changes));
  remembered.set(current().path, location.hash);
}

/** Bring back the address that was last noted for this page. */
export const recall = () => history.replaceState(null, "", remembered.get(current().path) ?? location.hash);
