import { count } from "../lib/format";

interface Props {
  page: number;
  pageSize: number;
  total: number;
  onPage: (page: number) => void;
}

export function Pager({ page, pageSize, total, onPage }: Props) {
  if (total <= pageSize && page === 1) return null;
  const last = Math.min(total, page * pageSize);
  return (
    <div class="pager">
      <span class="muted">
        {count((page - 1) * pageSize + 1)}–{count(last)} of {count(total)}
      </span>
      <button type="button" disabled={page <= 1} onClick={() => onPage(page - 1)}>
        Previous
      </button>
      <button type="button" disabled={last >= total} onClick={() => onPage(page + 1)}>
        Next
      </button>
    </div>
  );
}
