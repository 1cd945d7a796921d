import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Paged } from "../api/types";
import { useResource } from "../api/use_resource";
import { setQuery, useAddress } from "../lib/address";
import { type Query, withQuery } from "../lib/url";
import { useDebounced } from "../lib/use_debounced";
import { Loaded } from "./loaded";
import { Pager } from "./pager";
import { Search } from "./search";
import { Table, type TableProps } from "./table";

const pageSize = 50;

interface Props<T> extends Pick<TableProps<T>, "label" | "columns" | "rowKey" | "empty"> {
  path: string;
  filters?: Query;
  /** For a list whose route takes `search`, which looks beyond the name: what the box says that it finds. */
  searches?: string;
  /** More controls, beside the search box. */
  children?: ComponentChildren;
}

/** A list that the node searches, sorts and cuts into pages. Its options are part of the view's address. */
export function PagedList<T>({ path, filters = {}, searches, children, empty, ...table }: Props<T>) {
  const { search = "", sort = "name", reverse, page: pageText } = useAddress().query;
  const page = Math.max(1, Math.floor(Number(pageText)) || 1);
  const wanted = useDebounced(search.trim());
  const resource = useResource<Paged<T>>(
    withQuery(path, {
      page,
      page_size: pageSize,
      [searches ? "search" : "name"]: wanted,
      sort,
      sort_reverse: Boolean(reverse),
      ...filters,
    }),
  );

  // The list may have shrunk under the page that we are on.
  const pastTheEnd = page > 1 && resource.error?.status === 400;
  useEffect(() => {
    if (pastTheEnd) setQuery({ page: undefined });
  }, [pastTheEnd]);

  const narrowed = wanted !== "" || Object.values(filters).some(Boolean);
  return (
    <div class="card">
      <div class="row">
        <Search label={`Search ${table.label.toLowerCase()}`} hint={searches} />
        {children}
      </div>
      <Loaded resource={resource}>
        {({ items, filtered_count: total }) => (
          <>
            <Table
              {...table}
              rows={items}
              empty={narrowed ? `No ${table.label.toLowerCase()} match.` : empty}
              order={{ field: sort, reversed: Boolean(reverse) }}
              onOrder={({ field, reversed }) => setQuery({ sort: field, reverse: reversed, page: undefined })}
            />
            <Pager page={page} pageSize={pageSize} total={total} onPage={(next) => setQuery({ page: next })} />
          </>
        )}
      </Loaded>
    </div>
  );
}
