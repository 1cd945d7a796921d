// Joins what the monitoring tag may read, the bridges' reports, with what the policymaker tag may: their parameters.
import { useRole } from "../../api/session";
import type { BridgeParameter, BridgeReport, FederationLink, Named, Shovel } from "../../api/types";
import { type Resource, useResource } from "../../api/use_resource";
import { plain } from "../../lib/format";
import { type BridgeState, stateOf } from "../../parts/bridge_states";
import { useListPath } from "../../parts/vhost_choice";
import { fieldsOf, keyOf, masked, urisText } from "./parameter";

export interface Row<Report = BridgeReport> extends Named {
  /** Undefined if all that this user may know is that it is not stopped. */
  state?: BridgeState;
  /** Where its messages come from and go, a line each, without passwords. */
  route: string[];
  report?: Report;
  parameter?: BridgeParameter;
}

export type LinkRow = Row & { report: FederationLink };

export interface UpstreamRow extends Row {
  parameter: BridgeParameter;
  /** Undefined if this user may not see links. */
  links?: number;
}

export interface Rows {
  shovels: Resource<Row[]>;
  /** These two are undefined for those who may not see them. */
  links?: Resource<LinkRow[]>;
  upstreams?: Resource<UpstreamRow[]>;
}

function useListIf<T>(allowed: boolean, resource: string): Resource<T[]> | undefined {
  const path = useListPath(resource);
  const list = useResource<T[]>(allowed ? path : undefined);
  return allowed ? list : undefined;
}

export function useRows(): Rows {
  const monitors = useRole("monitoring");
  const defines = useRole("policymaker");
  const reports = useListIf<Shovel>(monitors, "shovels");
  const links = useListIf<FederationLink>(monitors, "federation-links");
  const shovels = useListIf<BridgeParameter>(defines, "parameters/shovel");
  const upstreams = useListIf<BridgeParameter>(defines, "parameters/federation-upstream");
  return {
    shovels: reports
      ? { data: reports.data && reportedShovels(reports.data, shovels?.data), error: reports.error ?? shovels?.error }
      : { data: shovels?.data?.map(definedShovel), error: shovels?.error },
    links: links && { ...links, data: links.data?.map(linkRow) },
    upstreams: upstreams && { ...upstreams, data: upstreams.data && upstreamRows(upstreams.data, links?.data) },
  };
}

/** "queue orders at amqp://east". `field` reads a key such as "src-queue". */
function shovelRoute(field: (key: string) => unknown): string[] {
  return Object.entries({ src: "from", dest: "to" }).flatMap(([side, word]) => {
    const uris = masked(urisText(field(`${side}-uri`)));
    const kind = ["queue", "exchange"].find((each) => field(`${side}-${each}`) != null);
    const place = kind ? `${kind} ${plain(field(`${side}-${kind}`)) || "(default)"}` : "each message's exchange";
    return uris ? [`${word} ${place} ${uris === "amqp://" ? "in vhost / here" : `at ${uris}`}`] : [];
  });
}

function reportedShovels(reports: Shovel[], parameters: BridgeParameter[] = []): Row[] {
  const byName = new Map(parameters.map((parameter) => [keyOf(parameter), parameter]));
  return reports.map((report) => ({
    vhost: report.vhost,
    name: report.name,
    state: stateOf(report),
    route: shovelRoute((key) => report[key.replace("-", "_") as keyof Shovel]),
    report,
    parameter: byName.get(keyOf(report)),
  }));
}

function definedRow(parameter: BridgeParameter, route: string[]): Row & { parameter: BridgeParameter } {
  const { vhost, name, stopped } = parameter;
  return { vhost, name, state: stopped ? "stopped" : undefined, route, parameter };
}

function definedShovel(parameter: BridgeParameter): Row {
  const fields = fieldsOf(parameter);
  return definedRow(
    parameter,
    shovelRoute((key) => fields[key]),
  );
}

function linkRow(report: FederationLink): LinkRow {
  const { vhost, type, upstream, uri } = report;
  const route = [`from upstream ${upstream}:`, `${type} ${report[`upstream_${type}`] ?? ""}${uri ? ` at ${uri}` : ""}`];
  return { vhost, name: report[type] ?? "", state: stateOf(report), route, report };
}

function upstreamRows(parameters: BridgeParameter[], links: FederationLink[] | undefined): UpstreamRow[] {
  const linkCounts = new Map<string, number>();
  for (const { vhost, upstream } of links ?? []) {
    const key = keyOf({ vhost, name: upstream });
    linkCounts.set(key, (linkCounts.get(key) ?? 0) + 1);
  }
  return parameters.map((parameter) => ({
    ...definedRow(parameter, [masked(urisText(fieldsOf(parameter).uri))]),
    links: links && (linkCounts.get(keyOf(parameter)) ?? 0),
  }));
}
