import { type Change, together, usePreview } from "../../api/preview";
import type { Limits } from "../../api/types";
import { changeIf, type Edited } from "../../api/use_edited";
import { useResource } from "../../api/use_resource";
import { count } from "../../lib/format";
import { parseNumber } from "../../lib/json";
import { useDraft } from "../../lib/use_draft";
import { DraftDialog } from "../../parts/consequences";
import { Editing } from "../../parts/editing";
import { Opener } from "../../ui/dialog";
import { TextField } from "../../ui/fields";
import { Card, Facts } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";

interface Props {
  path: string;
  /** By the limit's name in the API. */
  labels: Record<string, string>;
}

/** Each limit as a field holds it: empty if there is none. */
function textsOf(limits: Limits[] | undefined, labels: Props["labels"]): Record<string, string> {
  const textOf = (value: number | undefined) => (value === undefined || value < 0 ? "" : String(value));
  return Object.fromEntries(Object.keys(labels).map((key) => [key, textOf(limits?.[0]?.value[key])]));
}

export function LimitsCard({ path, labels }: Props) {
  const limits = useResource<Limits[]>(path, { everyMs: 5000 });
  const stored = textsOf(limits.data, labels);
  const facts = Object.entries(labels).map(
    ([key, label]) => [label, stored[key] ? count(limits.data?.[0]?.value[key]) : "No limit"] as const,
  );
  const edit = (
    <Editing<Limits[]> path={path} title="Limits">
      {(edited) => <LimitsDialog path={path} labels={labels} edited={edited} />}
    </Editing>
  );
  return (
    <Card title="Limits" actions={limits.data && <Opener dialog={edit}>Set limits</Opener>}>
      <Loaded resource={limits}>{() => <Facts facts={Object.fromEntries(facts)} />}</Loaded>
    </Card>
  );
}

function LimitsDialog({ path, labels, edited }: Props & { edited: Edited<Limits[]> }) {
  const stored = textsOf(edited.value, labels);
  const [draft, bind] = useDraft(stored);
  const changes = Object.entries(draft)
    .filter(([key, text]) => text !== stored[key])
    .map(([key, text]): Change =>
      text === ""
        ? { method: "DELETE", path: `${path}/${key}` }
        : { method: "PUT", path: `${path}/${key}`, body: { value: parseNumber(text) } },
    );
  // A vhost and a user each have two limits.
  const first = usePreview(changes[0]);
  const second = usePreview(changes[1]);
  const preview = changes.length > 1 ? together(first, second) : first;

  const save = async () => {
    for (const [index, change] of changes.entries()) {
      // All the limits share one tag, which the first change has already outdated for the second.
      await changeIf(index === 0 ? edited.unchanged : {}, change.method, change.path, change.body);
    }
  };
  return (
    <DraftDialog
      title="Limits"
      submit="Save limits"
      done="Saved the limits."
      preview={changes.length > 0 ? preview : undefined}
      onSubmit={save}
    >
      {Object.entries(labels).map(([key, label]) => (
        <TextField key={key} label={label} type="number" min={0} placeholder="No limit" {...bind(key)} />
      ))}
    </DraftDialog>
  );
}
