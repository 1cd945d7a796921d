import type { ComponentChildren } from "preact";
import { useMayEdit, useRole, useSession } from "../api/session";
import type { Named, PolicyKind } from "../api/types";
import { visible } from "../lib/format";
import { url } from "../lib/url";

// An object has the same path in the API and in the console's addresses.

export function queuePath({ vhost, name }: Named): string {
  return url`queues/${vhost}/${name}`;
}

export function exchangePath({ vhost, name }: Named): string {
  return url`exchanges/${vhost}/${name || "amq.default"}`;
}

/** Lets a long name wrap after a dot rather than in the middle of a word. */
function breakable(name: string): ComponentChildren {
  return visible(name)
    .split(/(?<=\.)/)
    .map((part, index) => [index > 0 && <wbr />, part]);
}

export function QueueLink(queue: Named) {
  return <a href={`#/${queuePath(queue)}`}>{breakable(queue.name)}</a>;
}

export function ExchangeLink(exchange: Named) {
  return <a href={`#/${exchangePath(exchange)}`}>{visible(exchange.name) || "(default)"}</a>;
}

/** With the name that the client gave itself. Another user's connection opens only for those who monitor. */
export function ConnectionLink({ name, user, client }: { name: string; user: string; client?: string | null }) {
  const own = useSession().user.name === user;
  return (
    <>
      {useRole("monitoring") || own ? <a href={url`#/connections/${name}`}>{name}</a> : name}
      {client && <small>{client}</small>}
    </>
  );
}

export function NodeLink({ name }: { name: string }) {
  return useRole("monitoring") ? <a href={url`#/nodes/${name}`}>{name}</a> : <>{name}</>;
}

export function policyAddress(kind: PolicyKind, { vhost, name }: Named): string {
  return url`#/policies/${kind}/${vhost}/${name}`;
}

export function PolicyLink({ kind, ...policy }: Named & { kind: PolicyKind }) {
  return useMayEdit(kind) ? (
    <a href={policyAddress(kind, policy)}>{visible(policy.name)}</a>
  ) : (
    <>{visible(policy.name)}</>
  );
}

/** Names the vhost under its children, unless that is the default one. */
export function InVhost({ vhost, children }: { vhost: string; children: ComponentChildren }) {
  return (
    <>
      {children}
      {vhost !== "/" && <small>in {visible(vhost)}</small>}
    </>
  );
}
