// Shovels, federation links and upstreams, with one search and one filter for all three.
import type { ComponentChildren, ComponentType } from "preact";
import type { Resource } from "../../api/use_resource";
import { setQuery, useAddress } from "../../lib/address";
import { count, list, plural } from "../../lib/format";
import { isStuck } from "../../parts/bridge_states";
import { VhostFilter } from "../../parts/vhost_choice";
import { Choices } from "../../ui/choices";
import { Card, Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { mentions, Search } from "../../ui/search";
import { Notice } from "../../ui/status";
import { NewParameter } from "./actions";
import { type Row, type Rows, useRows } from "./rows";
import { LinkTable, ShovelTable, UpstreamTable } from "./tables";

export function BridgesPage() {
  const rows = useRows();
  const { shovels, links, upstreams } = rows;
  const stuck = [...(shovels.data ?? []), ...(links?.data ?? [])].filter((row) => isStuck(row.state)).length;
  const filters: Record<string, string> = {
    "": "All",
    ...(links && { stuck: `Failed or blocked (${count(stuck)})` }),
    stopped: "Stopped",
  };
  return (
    <Page title="Bridges" about="Shovels and federation carry messages between brokers." actions={<VhostFilter />}>
      <StoppedNotice {...rows} />
      {!links && (
        <Notice tone="info">To see whether a bridge that is started works, you need the monitoring tag.</Notice>
      )}
      <div class="row">
        <Search label="Search bridges" hint="Name, queue, host, node" />
        <Choices
          label="Show"
          choices={filters}
          value={useAddress().query.filter ?? ""}
          onChange={(filter) => setQuery({ filter })}
        />
      </div>
      <Section
        title="Shovels"
        rows={shovels}
        table={ShovelTable}
        none="None. A shovel moves a queue's messages to another queue or exchange, here or elsewhere."
        actions={<NewParameter component="shovel" />}
      />
      {links && (
        <Section
          title="Federation links"
          rows={links}
          table={LinkTable}
          none="None. An exchange or queue gets a link for each upstream that its policy names."
        />
      )}
      {upstreams && (
        <Section
          title="Upstreams"
          rows={upstreams}
          table={UpstreamTable}
          none="None. An upstream is a broker from which federated exchanges and queues get messages."
          actions={<NewParameter component="federation-upstream" />}
        />
      )}
    </Page>
  );
}

function StoppedNotice({ shovels, links, upstreams }: Rows) {
  const stopped = (rows: Resource<Row[]> | undefined) =>
    rows?.data?.filter((row) => row.state === "stopped").length ?? 0;
  const counts = Object.entries({ shovel: stopped(shovels), link: stopped(links), upstream: stopped(upstreams) });
  const named = counts.filter(([, number]) => number > 0).map(([noun, number]) => plural(number, noun));
  if (named.length === 0) return null;
  return (
    <Notice tone="warn">
      <b>Stopped: {list(named)}.</b> Nothing starts by itself. Shovels and upstreams that release 0.1 stored are stopped
      after an upgrade, so check where each leads before you start it.
    </Notice>
  );
}

interface SectionProps<T> {
  title: string;
  rows: Resource<T[]>;
  table: ComponentType<{ rows: T[]; empty: string }>;
  none: string;
  actions?: ComponentChildren;
}

function Section<T extends Row>({ title, rows, table: Table, none, actions }: SectionProps<T>) {
  const { search = "", filter } = useAddress().query;
  const matches = ({ name, state, route, report }: Row) =>
    (filter === "stuck" ? isStuck(state) : filter !== "stopped" || state === "stopped") &&
    mentions([name, ...route, report?.node].join("\n"), search);
  return (
    <Card title={title} actions={actions}>
      <Loaded resource={rows}>
        {(all) => <Table rows={all.filter(matches)} empty={all.length > 0 ? "None match." : none} />}
      </Loaded>
    </Card>
  );
}
