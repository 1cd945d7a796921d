import { create } from "../../api/client";
import { useSession } from "../../api/session";
import { useDraft } from "../../lib/use_draft";
import { Harms } from "../../parts/consequences";
import { exchangePath } from "../../parts/links";
import { useLikelyVhost, VhostField } from "../../parts/vhost_choice";
import { FormDialog } from "../../ui/dialog";
import { NameField, SelectField, Toggle } from "../../ui/fields";
import { type Pair, PairsField, tablesOf } from "../../ui/pairs_field";

const delaying = "x-delayed-message";

const typeHelp: Record<string, string | undefined> = {
  direct: "Routes to the bindings whose key is the message's.",
  fanout: "Routes to every binding.",
  topic: "Routes by pattern: * stands for one word of the key, and # for any number.",
  headers: "Routes to the bindings whose arguments match the message's headers.",
  "x-consistent-hash": "Spreads keys over its queues, each key always to the same one. A binding's key is its weight.",
  "x-modulus-hash": "Spreads keys over its queues. A policy with shards per node makes those queues.",
  [delaying]: "Holds each message for the milliseconds in its x-delay header.",
};

export function NewExchangeDialog({ vhosts }: { vhosts: string[] }) {
  const types = useSession().overview.exchange_types.map((type) => type.name);
  const [draft, bind] = useDraft({
    vhost: useLikelyVhost(vhosts),
    name: "",
    type: "direct",
    delayedType: "direct",
    durable: true,
    autoDelete: false,
    internal: false,
    pairs: [] as Pair[],
  });
  const { type, durable, internal } = draft;
  const declaration = () => {
    const { plain, exact } = tablesOf(draft.pairs);
    return {
      type,
      durable,
      internal,
      auto_delete: draft.autoDelete,
      arguments: { ...(type === delaying && { "x-delayed-type": draft.delayedType }), ...plain },
      exact_arguments: exact,
    };
  };
  const declare = () => create(exchangePath(draft), declaration());
  return (
    <FormDialog title="New exchange" submit="Create exchange" done={`Created ${draft.name}.`} onSubmit={declare}>
      <NameField label="Name" {...bind("name")} />
      <VhostField among={vhosts} {...bind("vhost")} />
      <SelectField label="Type" help={typeHelp[type]} options={types} {...bind("type")} />
      {type === delaying && (
        <SelectField
          label="Then routes as"
          options={types.filter((other) => other !== delaying)}
          {...bind("delayedType")}
        />
      )}
      <Toggle label="Durable" help="It survives a restart." {...bind("durable")} />
      <Toggle label="Auto-delete" help="It is deleted with its last binding." {...bind("autoDelete")} />
      <Toggle label="Internal" help="Only other exchanges can publish to it." {...bind("internal")} />
      <PairsField noun="argument" {...bind("pairs")} />
      {draft.name !== "" && <Harms draft={() => ({ method: "PUT", path: exchangePath(draft), body: declaration() })} />}
    </FormDialog>
  );
}
