import { entriesOf } from "../lib/exact";
import { unknown } from "../lib/format";

type Table = Record<string, unknown>;

/** Arguments, headers or a policy's definition, in a line. `exact` is the API's field of that name beside them. */
export function Pairs({ pairs, exact }: { pairs: Table | undefined; exact?: Table }) {
  const entries = entriesOf(pairs, exact);
  if (entries.length === 0) return <span class="muted">{unknown}</span>;
  return (
    <span class="tags">
      {entries.map(([key, value]) => (
        <span key={key} class="tag">
          {key}: <b>{value}</b>
        </span>
      ))}
    </span>
  );
}
