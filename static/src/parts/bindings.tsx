import { change } from "../api/client";
import type { Binding, Exchange, Named } from "../api/types";
import { useResource } from "../api/use_resource";
import { visible } from "../lib/format";
import { url } from "../lib/url";
import { useDraft } from "../lib/use_draft";
import { FormDialog, Opener } from "../ui/dialog";
import { RadioField, SelectField, TextField } from "../ui/fields";
import { LongTable } from "../ui/long_table";
import { Pairs } from "../ui/pairs";
import { type Pair, PairsField, tablesOf } from "../ui/pairs_field";
import { ChangeDialog } from "./consequences";
import { ExchangeLink, QueueLink } from "./links";

function pathBetween(vhost: string, source: string, type: string, destination: string): string {
  return url`bindings/${vhost}/e/${source}/${type === "queue" ? "q" : "e"}/${destination}`;
}

export function Destination({ binding: { vhost, destination, destination_type: type } }: { binding: Binding }) {
  return type === "queue" ? (
    <QueueLink vhost={vhost} name={destination} />
  ) : (
    <ExchangeLink vhost={vhost} name={destination} />
  );
}

interface TableProps {
  bindings: Binding[];
  /** The end of each binding that is not the page's own subject. */
  end: "From" | "To";
  editable: boolean;
  empty: string;
}

export function BindingsTable({ bindings, end, editable, empty }: TableProps) {
  return (
    <LongTable
      label={`Bindings ${end.toLowerCase()}`}
      rows={bindings}
      rowKey={(binding) => [binding.source, binding.destination_type, binding.destination, binding.properties_key]}
      empty={empty}
      columns={[
        {
          title: end,
          kind: "name",
          cell: (binding) =>
            end === "To" ? (
              <Destination binding={binding} />
            ) : (
              <ExchangeLink vhost={binding.vhost} name={binding.source} />
            ),
        },
        { title: "Routing key", cell: (binding) => <code>{visible(binding.routing_key)}</code> },
        bindings.some((binding) => Object.keys(binding.arguments).length > 0) && {
          title: "Arguments",
          cell: (binding) => <Pairs pairs={binding.arguments} exact={binding.exact_arguments} />,
        },
        editable && {
          title: "Actions",
          kind: "actions",
          cell: (binding) => (
            <Opener
              look="quiet"
              subject={end === "To" ? binding.destination : binding.source}
              dialog={<UnbindDialog binding={binding} />}
            >
              Unbind
            </Opener>
          ),
        },
      ]}
    />
  );
}

function UnbindDialog({ binding }: { binding: Binding }) {
  const { vhost, source, destination, destination_type: type, properties_key: key } = binding;
  const path = pathBetween(vhost, source, type, destination) + url`/${key}`;
  return (
    <ChangeDialog
      title="Remove this binding?"
      submit="Unbind"
      danger
      done="Unbound."
      change={{ method: "DELETE", path }}
    />
  );
}

/** One end is given, and the user chooses the other. */
export function BindDialog({ from, toQueue }: { from: Exchange; toQueue?: never } | { from?: never; toQueue: Named }) {
  const { vhost, name } = from ?? toQueue;
  const [draft, bind] = useDraft({
    source: from?.name ?? "",
    type: "queue",
    destination: toQueue?.name ?? "",
    key: "",
    pairs: [] as Pair[],
  });
  const exchanges = useResource<Exchange[]>(toQueue && url`exchanges/${vhost}?columns=name,type`, { everyMs: 0 });
  const sources = exchanges.data?.map((exchange) => exchange.name).filter(Boolean) ?? [];
  const source = draft.source || (sources[0] ?? "");
  const weighted = (from ?? exchanges.data?.find((exchange) => exchange.name === source))?.type === "x-consistent-hash";

  const submit = () => {
    const { plain, exact } = tablesOf(draft.pairs);
    return change("POST", pathBetween(vhost, source, draft.type, draft.destination), {
      routing_key: draft.key,
      arguments: plain,
      exact_arguments: exact,
    });
  };
  return (
    <FormDialog title={`Bind ${name}`} submit="Bind" done="Bound." disabled={source === ""} onSubmit={submit}>
      {toQueue ? (
        <SelectField label="From exchange" options={sources} {...bind("source")} value={source} />
      ) : (
        <>
          <RadioField label="To" options={{ queue: "A queue", exchange: "Another exchange" }} {...bind("type")} />
          <TextField label="Its name" required {...bind("destination")} />
        </>
      )}
      {weighted ? (
        <TextField
          label="Weight"
          type="number"
          min={1}
          required
          help="Its share of the keys, against the other bindings' weights."
          {...bind("key")}
        />
      ) : (
        <TextField label="Routing key" code {...bind("key")} />
      )}
      <PairsField noun="argument" {...bind("pairs")} />
    </FormDialog>
  );
}
