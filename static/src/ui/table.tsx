import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { Icon } from "./icon";
import { Empty } from "./layout";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  kind?: "name" | "prose" | "number" | "actions";
  /** The field that the API sorts this column by. */
  sort?: string;
  /** Left out on a narrow screen. */
  minor?: boolean;
}

export interface Order {
  field: string;
  reversed: boolean;
}

export interface TableProps<T> {
  label: string;
  /** A column that is false is left out. */
  columns: (Column<T> | false)[];
  rows: T[];
  rowKey: (row: T) => unknown;
  empty: ComponentChildren;
  order?: Order;
  onOrder?: (order: Order) => void;
}

export function Table<T>({ label, columns, rows, rowKey, empty, order, onOrder }: TableProps<T>) {
  const frame = useRef<HTMLDivElement>(null);
  const shown = useRef(rows);
  const held = inUse(frame.current);
  if (!held) shown.current = rows;

  if (shown.current.length === 0) return <Empty>{empty}</Empty>;
  const present = columns.filter((column) => column !== false);
  return (
    <div class="table" ref={frame} tabIndex={0} role="group" aria-label={label}>
      <table aria-label={label}>
        <thead>
          <tr>
            {present.map((column) => (
              <Heading key={column.title} column={column} order={order} onOrder={onOrder} />
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.current.map((row) => (
            <tr key={JSON.stringify(rowKey(row))}>
              {present.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {held && <p class="held">This table waits while text in it is selected.</p>}
    </div>
  );
}

/** Rows that moved or changed would take the user's selection with them. */
function inUse(frame: HTMLElement | null): boolean {
  const selection = getSelection();
  return selection?.type === "Range" && frame?.contains(selection.anchorNode) === true;
}

function classOf<T>({ kind, minor }: Column<T>): string {
  return `${kind ?? ""} ${minor ? "minor" : ""}`;
}

function Heading<T>({ column, order, onOrder }: { column: Column<T> } & Pick<TableProps<T>, "order" | "onOrder">) {
  const { title, kind, sort: field } = column;
  if (field === undefined || onOrder === undefined) {
    return (
      <th scope="col" class={classOf(column)}>
        <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>
      </th>
    );
  }
  const active = order?.field === field;
  const reversed = active ? !order.reversed : kind === "number";
  return (
    <th scope="col" class={classOf(column)} aria-sort={active ? (order.reversed ? "descending" : "ascending") : "none"}>
      <button type="button" onClick={() => onOrder({ field, reversed })}>
        {title}
        {active && <Icon name={order.reversed ? "down" : "up"} />}
      </button>
    </th>
  );
}
