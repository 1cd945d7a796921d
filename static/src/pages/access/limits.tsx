import { change } from "../../api/client";
import type { Limits } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { count } from "../../lib/format";
import { parseNumber } from "../../lib/json";
import { useDraft } from "../../lib/use_draft";
import { FormDialog, Opener } from "../../ui/dialog";
import { TextField } from "../../ui/fields";
import { Card, Facts } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";

interface Props {
  path: string;
  /** By the limit's name in the API. */
  labels: Record<string, string>;
}

export function LimitsCard({ path, labels }: Props) {
  const limits = useResource<Limits[]>(path, { everyMs: 5000 });
  const limitOf = (key: string) => {
    const value = limits.data?.[0]?.value[key];
    return value === undefined || value < 0 ? undefined : value;
  };
  const stored = Object.fromEntries(Object.keys(labels).map((key) => [key, String(limitOf(key) ?? "")]));
  const facts = Object.entries(labels).map(
    ([key, label]) => [label, stored[key] ? count(limitOf(key)) : "No limit"] as const,
  );
  return (
    <Card
      title="Limits"
      actions={
        limits.data && <Opener dialog={<LimitsDialog path={path} labels={labels} stored={stored} />}>Set limits</Opener>
      }
    >
      <Loaded resource={limits}>{() => <Facts facts={Object.fromEntries(facts)} />}</Loaded>
    </Card>
  );
}

function LimitsDialog({ path, labels, stored }: Props & { stored: Record<string, string> }) {
  const [draft, bind] = useDraft(stored);
  const save = async () => {
    for (const [key, text] of Object.entries(draft)) {
      if (text === stored[key]) continue;
      await (text === ""
        ? change("DELETE", `${path}/${key}`)
        : change("PUT", `${path}/${key}`, { value: parseNumber(text) }));
    }
  };
  return (
    <FormDialog title="Limits" submit="Save limits" done="Saved the limits." onSubmit={save}>
      {Object.entries(labels).map(([key, label]) => (
        <TextField key={key} label={label} type="number" min={0} placeholder="No limit" {...bind(key)} />
      ))}
    </FormDialog>
  );
}
