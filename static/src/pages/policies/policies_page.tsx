import { useMayEdit, useSession } from "../../api/session";
import type { Policy, PolicyKind } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { useAddress } from "../../lib/address";
import { unknown } from "../../lib/format";
import { withQuery } from "../../lib/url";
import { without } from "../../lib/without";
import { InVhost, policyAddress, PolicyLink } from "../../parts/links";
import { useListPath, VhostFilter } from "../../parts/vhost_choice";
import { Opener } from "../../ui/dialog";
import { Card, Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { LongTable } from "../../ui/long_table";
import { Pairs } from "../../ui/pairs";
import { DeletePolicyDialog } from "./delete_policy_dialog";
import { describeMirroring, kinds } from "./policy";

export function PoliciesPage() {
  return (
    <Page
      title="Policies"
      about="Of the policies that match a name, only the one with the highest priority applies."
      actions={
        <>
          <VhostFilter />
          <NewPolicy kind="policy" />
        </>
      }
    >
      <div class="card">
        <PolicyTable kind="policy" empty="There are no policies, so each classic queue lives on one node only." />
      </div>
      <Card title="Operator policies" actions={<NewPolicy kind="operator_policy" />}>
        <PolicyTable
          kind="operator_policy"
          empty="None. An operator policy sets limits that other policies and clients cannot exceed."
        />
      </Card>
    </Page>
  );
}

function NewPolicy({ kind }: { kind: PolicyKind }) {
  const { vhost } = useAddress().query;
  const { vhosts } = useSession();
  if (!useMayEdit(kind) || vhosts.length === 0) return null;
  return (
    <a class={kind === "policy" ? "button primary" : "button"} href={withQuery(`#/policies/${kind}`, { vhost })}>
      New {kinds[kind].noun}
    </a>
  );
}

function PolicyTable({ kind, empty }: { kind: PolicyKind; empty: string }) {
  const policies = useResource<Policy[]>(useListPath(kinds[kind].resource));
  const mayEdit = useMayEdit(kind);
  return (
    <Loaded resource={policies}>
      {(rows) => (
        <LongTable
          label={kind === "policy" ? "Policies" : "Operator policies"}
          rows={rows.toSorted((a, b) => a.vhost.localeCompare(b.vhost) || b.priority - a.priority)}
          rowKey={(policy) => [policy.vhost, policy.name]}
          pageSize={50}
          empty={empty}
          columns={[
            {
              title: "Name",
              kind: "name",
              cell: ({ vhost, name }) => (
                <InVhost vhost={vhost}>
                  <PolicyLink kind={kind} vhost={vhost} name={name} />
                </InVhost>
              ),
            },
            { title: "Pattern", cell: (policy) => <code>{policy.pattern}</code> },
            { title: "Applies to", minor: true, cell: (policy) => policy["apply-to"] },
            { title: "Priority", kind: "number", cell: (policy) => String(policy.priority) },
            kind === "policy" && { title: "Mirroring", cell: (policy) => describeMirroring(policy) ?? unknown },
            {
              title: "Settings",
              minor: true,
              cell: (policy) => <Pairs pairs={without(policy.definition, "ha-mode", "ha-params")} />,
            },
            mayEdit && {
              title: "Actions",
              kind: "actions",
              minor: true,
              cell: (policy) => <RowActions kind={kind} policy={policy} />,
            },
          ]}
        />
      )}
    </Loaded>
  );
}

function RowActions({ kind, policy }: { kind: PolicyKind; policy: Policy }) {
  return (
    <>
      <a class="button quiet" aria-label={`Edit ${policy.name}`} href={policyAddress(kind, policy)}>
        Edit
      </a>
      <Opener look="quiet" subject={policy.name} dialog={<DeletePolicyDialog kind={kind} policy={policy} />}>
        Delete
      </Opener>
    </>
  );
}
