import { setQuery, useAddress } from "../lib/address";

/** What is typed goes into the view's address, as `search`. */
export function Search({ label, hint }: { label: string; hint?: string }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={hint ?? label}
      value={useAddress().query.search ?? ""}
      onInput={(event) => setQuery({ search: event.currentTarget.value, page: undefined })}
    />
  );
}

/** Matches as the node does, for the lists that it does not search. */
export function mentions(text: string, search: string): boolean {
  return text.toLowerCase().includes(search.trim().toLowerCase());
}
