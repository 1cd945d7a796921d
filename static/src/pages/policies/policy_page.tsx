import { useMayEdit, useSession } from "../../api/session";
import type { Named, Policy, PolicyKind } from "../../api/types";
import { useEdited } from "../../api/use_edited";
import { useAddress } from "../../lib/address";
import { useLikelyVhost } from "../../parts/vhost_choice";
import { Opener } from "../../ui/dialog";
import { Page } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { Notice } from "../../ui/status";
import { DeletePolicyDialog } from "./delete_policy_dialog";
import { kinds, policyPath } from "./policy";
import { PolicyEditor } from "./policy_editor";

/** Without a name, it makes a new policy. */
export function PolicyPage({ kind, vhost, name }: { kind: PolicyKind } & Partial<Named>) {
  const stored = useEdited<Policy>(vhost && name ? policyPath(kind, { vhost, name }) : undefined);
  const mayEdit = useMayEdit(kind);
  const blank: Policy = {
    vhost: useLikelyVhost(useSession().vhosts),
    name: "",
    pattern: useAddress().query.pattern ?? ".*",
    "apply-to": "queues",
    priority: 0,
    definition: kind === "policy" ? { "ha-mode": "all" } : {},
  };
  return (
    <Page
      title={name ?? `New ${kinds[kind].noun}`}
      parent={<a href="#/policies">Policies</a>}
      actions={
        mayEdit &&
        stored.data && (
          <Opener look="caution" dialog={<DeletePolicyDialog kind={kind} policy={stored.data.value} />}>
            Delete
          </Opener>
        )
      }
    >
      {!mayEdit ? (
        <Notice tone="bad">Your tags do not let you change this kind of policy.</Notice>
      ) : name ? (
        <Loaded resource={stored} missing="There is no such policy. It may have been deleted.">
          {({ value, save }) => <PolicyEditor kind={kind} policy={value} replace={save} />}
        </Loaded>
      ) : (
        <PolicyEditor kind={kind} policy={blank} />
      )}
    </Page>
  );
}
