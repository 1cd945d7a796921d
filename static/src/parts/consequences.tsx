// What a change will cost, in the node's words. A dialog that changes something has no assurances of its own.
import { change as send } from "../api/client";
import {
  type Affected,
  type Change,
  type Consequence,
  type Costs,
  isReviewed,
  noteIfLoggedOut,
  usePreview,
} from "../api/preview";
import type { Resource } from "../api/use_resource";
import { capitalised, count } from "../lib/format";
import { FormDialog, type FormDialogProps } from "../ui/dialog";
import { Loaded } from "../ui/loaded";
import { LongTable } from "../ui/long_table";
import { Notice } from "../ui/status";
import { InVhost } from "./links";

export function Consequences({ consequences, summary }: Costs) {
  const remarks = consequences.filter(({ severity }) => severity === "info");
  return (
    <>
      {consequences
        .filter(({ severity }) => severity !== "info")
        .map((each, place) => (
          <Notice key={each.kind + String(place)} tone={each.severity === "loss" ? "bad" : "warn"}>
            <Described consequence={each} />
          </Notice>
        ))}
      {(remarks.length > 0 || summary) && (
        <Notice tone="info">
          {remarks.map((each, place) => (
            <Described key={each.kind + String(place)} consequence={each} />
          ))}
          {summary && <p>{summary}</p>}
        </Notice>
      )}
    </>
  );
}

function Described({ consequence: { text, items, severity } }: { consequence: Consequence }) {
  const [first] = items;
  if (!first || items.length === 1) {
    return (
      <p>
        {text} {first?.detail && <span class="detail">({first.detail})</span>}
      </p>
    );
  }
  return (
    <details class="consequence" open={severity === "loss"}>
      <summary>{text}</summary>
      <LongTable
        label={text}
        rows={items.toSorted((a, b) => weight(b) - weight(a))}
        rowKey={(item) => items.indexOf(item)}
        pageSize={8}
        empty="None."
        columns={[
          {
            title: capitalised(first.type),
            kind: "name",
            cell: ({ vhost, name }) => <InVhost vhost={vhost ?? "/"}>{name}</InVhost>,
          },
          items.some((item) => item.detail) && { title: "Detail", cell: (item) => item.detail },
          first.precision !== undefined && { title: "Messages", kind: "number", cell: messagesOf },
        ]}
      />
    </details>
  );
}

/** The greatest losses come first, and an unknown one may be the greatest. */
function weight({ messages }: Affected): number {
  return messages === null ? Number.MAX_SAFE_INTEGER : (messages ?? 0);
}

function messagesOf({ messages, precision = "unknown" }: Affected): string {
  if (precision === "unknown") return "unknown";
  return { exact: "", last_known: "last ", at_most: "up to " }[precision] + count(messages);
}

/** Shows a preview above its fields. It cannot be submitted while there is none, or if the change would be refused. */
export function ReviewDialog({
  preview,
  children,
  onSubmit,
  ...dialog
}: FormDialogProps & { preview: Resource<Costs> }) {
  const submit = async () => {
    await onSubmit();
    noteIfLoggedOut(preview.data, dialog.done ?? "Done.");
  };
  return (
    <FormDialog {...dialog} disabled={dialog.disabled === true || !isReviewed(preview)} onSubmit={submit}>
      <LiveConsequences preview={preview} />
      {children}
    </FormDialog>
  );
}

/** Shows a preview below the fields that decide it. `preview` is undefined until those are filled in. */
export function DraftDialog({
  preview,
  children,
  ...dialog
}: Omit<FormDialogProps, "disabled"> & { preview: Resource<Costs> | undefined }) {
  return (
    <FormDialog {...dialog} disabled={!preview || !isReviewed(preview)}>
      {children}
      {preview && <LiveConsequences preview={preview} />}
    </FormDialog>
  );
}

export function LiveConsequences({ preview }: { preview: Resource<Costs> }) {
  return <Loaded resource={preview}>{(costs) => <Consequences {...costs} />}</Loaded>;
}

/**
 * For a form that adds something, and so is seldom harmful: it shows only losses and warnings, and holds nothing up.
 * `draft` may throw while the form is incomplete. Submitting the form reports that, or a refusal.
 */
export function Harms({ draft }: { draft: () => Change }) {
  const { data } = usePreview(unlessIncomplete(draft));
  const harms = data?.consequences.filter(({ severity }) => severity !== "info") ?? [];
  return <Consequences consequences={harms} summary={null} />;
}

function unlessIncomplete(draft: () => Change): Change | undefined {
  try {
    return draft();
  } catch {
    return undefined;
  }
}

interface ChangeDialogProps extends Omit<FormDialogProps, "onSubmit"> {
  change: Change;
  headers?: Record<string, string>;
  onDone?: () => void;
}

/** Previews one request, and then sends that very request. */
export function ChangeDialog({ change, headers, onDone, ...dialog }: ChangeDialogProps) {
  const submit = async () => {
    await send(change.method, change.path, change.body, { headers });
    onDone?.();
  };
  return <ReviewDialog {...dialog} preview={usePreview(change)} onSubmit={submit} />;
}
