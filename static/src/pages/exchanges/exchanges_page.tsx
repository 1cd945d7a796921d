import { create } from "../../api/client";
import type { Exchange } from "../../api/types";
import { useSession } from "../../api/session";
import { rate } from "../../lib/format";
import { useDraft } from "../../lib/use_draft";
import { ExchangeLink, exchangePath, InVhost } from "../../parts/links";
import { useLikelyVhost, useListPath, VhostField, VhostFilter } from "../../parts/vhost_choice";
import { FormDialog, Opener } from "../../ui/dialog";
import { SelectField, TextField, Toggle } from "../../ui/fields";
import { Page } from "../../ui/layout";
import { PagedList } from "../../ui/paged_list";
import { type Pair, PairsField, tableOf } from "../../ui/pairs_field";
import { Tags } from "../../ui/status";
import { traitsOf } from "./exchange_page";

export function ExchangesPage() {
  return (
    <Page
      title="Exchanges"
      actions={
        <Opener look="primary" dialog={<NewExchangeDialog />}>
          New exchange
        </Opener>
      }
    >
      <PagedList<Exchange>
        label="Exchanges"
        path={useListPath("exchanges")}
        rowKey={(exchange) => [exchange.vhost, exchange.name]}
        empty="You have access to no vhost."
        columns={[
          {
            title: "Name",
            kind: "name",
            sort: "name",
            cell: ({ vhost, name }) => (
              <InVhost vhost={vhost}>
                <ExchangeLink vhost={vhost} name={name} />
              </InVhost>
            ),
          },
          { title: "Type", sort: "type", cell: (exchange) => exchange.type },
          { title: "Features", minor: true, cell: (exchange) => <Tags tags={traitsOf(exchange)} /> },
          {
            title: "In",
            kind: "number",
            sort: "message_stats.publish_in_details.rate",
            cell: (exchange) => rate(exchange.message_stats?.publish_in_details?.rate),
          },
          {
            title: "Out",
            kind: "number",
            minor: true,
            sort: "message_stats.publish_out_details.rate",
            cell: (exchange) => rate(exchange.message_stats?.publish_out_details?.rate),
          },
        ]}
      >
        <VhostFilter />
      </PagedList>
    </Page>
  );
}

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

function NewExchangeDialog() {
  const types = useSession().overview.exchange_types.map((type) => type.name);
  const [draft, bind] = useDraft({
    vhost: useLikelyVhost(),
    name: "",
    type: "direct",
    delayedType: "direct",
    durable: true,
    autoDelete: false,
    internal: false,
    pairs: [] as Pair[],
  });
  const { type, durable, internal } = draft;
  const declare = () =>
    create(exchangePath(draft), {
      type,
      durable,
      internal,
      auto_delete: draft.autoDelete,
      arguments: { ...(type === delaying && { "x-delayed-type": draft.delayedType }), ...tableOf(draft.pairs) },
    });
  return (
    <FormDialog title="New exchange" submit="Create exchange" done={`Created ${draft.name}.`} onSubmit={declare}>
      <TextField label="Name" required {...bind("name")} />
      <VhostField {...bind("vhost")} />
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
    </FormDialog>
  );
}
