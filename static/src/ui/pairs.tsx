import { plain, unknown } from "../lib/format";

/** Arguments, headers or a policy's definition, in a line. */
export function Pairs({ pairs }: { pairs: Record<string, unknown> | undefined }) {
  const entries = Object.entries(pairs ?? {});
  if (entries.length === 0) return <span class="muted">{unknown}</span>;
  return (
    <span class="tags">
      {entries.map(([key, value]) => (
        <span key={key} class="tag">
          {key}: <b>{plain(value)}</b>
        </span>
      ))}
    </span>
  );
}
