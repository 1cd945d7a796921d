// The tables of shovels, federation links and upstreams.
import type { ComponentChildren } from "preact";
import { useRole } from "../../api/session";
import { count, moment, rate, unknown, visible } from "../../lib/format";
import { url } from "../../lib/url";
import { without } from "../../lib/without";
import { ExchangeLink, InVhost, NodeLink, QueueLink } from "../../parts/links";
import { LongTable } from "../../ui/long_table";
import { Pairs } from "../../ui/pairs";
import { Status } from "../../ui/status";
import type { Column } from "../../ui/table";
import { ParameterActions, Restart } from "./actions";
import { fieldsOf, keyOf } from "./parameter";
import type { LinkRow, Row, UpstreamRow } from "./rows";

interface Props<T> {
  rows: T[];
  empty: string;
}

function Name({ row, children }: { row: Row; children?: ComponentChildren }) {
  return (
    <div class="bridge">
      <InVhost vhost={row.vhost}>{children ?? visible(row.name)}</InVhost>
      {row.route.map((line) => (
        <small key={line}>{line}</small>
      ))}
    </div>
  );
}

const tones = { running: "good", starting: "busy", blocked: "warn", failed: "bad", stopped: "warn" } as const;

function State({ row: { state, report } }: { row: Row }) {
  const cause = report?.reason ?? report?.error ?? report?.blocked_reason;
  const earlier = report?.last_error !== cause && report?.last_error;
  return (
    <div class="bridge">
      <Status tone={state ? tones[state] : "plain"}>{state ?? "started"}</Status>
      {cause && <small>{cause}</small>}
      {earlier && (
        <small>
          Last error, at {moment(report.last_error_at ?? 0)}: {earlier}
        </small>
      )}
    </div>
  );
}

const stateColumn: Column<Row> = { title: "State", cell: (row) => <State row={row} /> };

const reportColumns: Column<Row>[] = [
  {
    title: "Node",
    minor: true,
    cell: ({ state, report }) => (report?.node && state !== "stopped" ? <NodeLink name={report.node} /> : unknown),
  },
  { title: "Rate", kind: "number", minor: true, cell: ({ report }) => rate(report?.forwarded_details?.rate) },
  { title: "Forwarded", kind: "number", minor: true, cell: ({ report }) => count(report?.forwarded) },
  { title: "Pending", kind: "number", minor: true, cell: ({ report }) => count(report?.pending) },
  { title: "Unroutable", kind: "number", minor: true, cell: ({ report }) => count(report?.unroutable) },
];

export function ShovelTable(props: Props<Row>) {
  const actions = ({ vhost, name, state, parameter }: Row) => (
    <>
      {state !== "stopped" && (
        <Restart noun="shovel" vhost={vhost} name={name} path={url`shovels/vhost/${vhost}/${name}`} />
      )}
      {parameter && <ParameterActions parameter={parameter} />}
    </>
  );
  return (
    <LongTable
      {...props}
      label="Shovels"
      rowKey={keyOf}
      columns={[
        { title: "Name", kind: "name", cell: (row) => <Name row={row} /> },
        stateColumn,
        ...(useRole("monitoring") ? reportColumns : []),
        { title: "Actions", kind: "actions", cell: actions },
      ]}
    />
  );
}

export function LinkTable(props: Props<LinkRow>) {
  const target = (row: LinkRow) => {
    const Link = row.report.type === "queue" ? QueueLink : ExchangeLink;
    return (
      <Name row={row}>
        <Link vhost={row.vhost} name={row.name} />
      </Name>
    );
  };
  const actions = ({ vhost, name, state, report: { id, node, upstream } }: LinkRow) =>
    node &&
    state !== "stopped" && (
      <Restart
        noun="link"
        vhost={vhost}
        name={`the link from ${upstream} to ${name}`}
        path={url`federation-links/vhost/${vhost}/${id}/${node}`}
      />
    );
  return (
    <LongTable<LinkRow>
      {...props}
      label="Federation links"
      rowKey={(row) => row.report.id}
      columns={[
        { title: "Exchange or queue", kind: "name", cell: target },
        stateColumn,
        ...reportColumns,
        { title: "Actions", kind: "actions", cell: actions },
      ]}
    />
  );
}

export function UpstreamTable(props: Props<UpstreamRow>) {
  return (
    <LongTable<UpstreamRow>
      {...props}
      label="Upstreams"
      rowKey={keyOf}
      columns={[
        { title: "Name", kind: "name", cell: (row) => <Name row={row} /> },
        stateColumn,
        useRole("monitoring") && {
          title: "Links",
          minor: true,
          cell: ({ links }) => (links === 0 ? "None: no policy applies it" : count(links)),
        },
        { title: "Settings", minor: true, cell: (row) => <Pairs pairs={without(fieldsOf(row.parameter), "uri")} /> },
        { title: "Actions", kind: "actions", cell: (row) => <ParameterActions parameter={row.parameter} /> },
      ]}
    />
  );
}
