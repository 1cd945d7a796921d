// Each view's address is the page's fragment, so a link or a reload needs nothing from the server.
import { Store, useStore } from "./store";
import { type Query, withQuery } from "./url";

export interface Address {
  path: string;
  segments: string[];
  query: Record<string, string | undefined>;
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current(): Address {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return {
    path,
    segments: path.split("/").filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

const address = new Store(current());
addEventListener("hashchange", () => address.set(current()));

export function useAddress(): Address {
  return useStore(address);
}

export function go(path: string): void {
  location.hash = `/${path}`;
}

/** Changes the view's options in place: typing a search should not fill the browser's history. */
export function setQuery(changes: Query): void {
  const { path, query } = address.value;
  history.replaceState(null, "", `#/${withQuery(path, { ...query, ...changes })}`);
  address.set(current());
}
