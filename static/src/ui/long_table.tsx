import { useState } from "preact/hooks";
import { Pager } from "./pager";
import { Table, type TableProps } from "./table";

/** A table whose rows are all at hand, but may be too many to draw. */
export function LongTable<T>({ rows, pageSize = 20, ...table }: TableProps<T> & { pageSize?: number }) {
  const [asked, setAsked] = useState(1);
  const page = Math.max(1, Math.min(asked, Math.ceil(rows.length / pageSize)));
  return (
    <>
      <Table {...table} rows={rows.slice((page - 1) * pageSize, page * pageSize)} />
      <Pager page={page} pageSize={pageSize} total={rows.length} onPage={setAsked} />
    </>
  );
}
