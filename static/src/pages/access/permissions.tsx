import { usePreview } from "../../api/preview";
import type { Permission } from "../../api/types";
import { type Save, saveIfNew } from "../../api/use_edited";
import { useResource } from "../../api/use_resource";
import { url } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { ChangeDialog, DraftDialog } from "../../parts/consequences";
import { Editing } from "../../parts/editing";
import { Opener } from "../../ui/dialog";
import { TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { LongTable } from "../../ui/long_table";
import { Pattern, type Side, sideColumn, SideField, useNamesOf } from "./grant_parts";

function pathOf({ vhost, user }: Permission): string {
  return url`permissions/${vhost}/${user}`;
}

/** All the permissions of one user, or of one vhost. */
export function PermissionsCard({ of: side, name }: { of: Side; name: string }) {
  const other = side === "user" ? "vhost" : "user";
  const permissions = useResource<Permission[]>(url`${side}s/${name}/permissions`, { everyMs: 5000 });
  const ungranted = useNamesOf(other).filter((each) => permissions.data?.every((granted) => granted[other] !== each));

  const fresh = { user: name, vhost: name, [other]: "", configure: "", write: "", read: "" };
  const grant = ungranted.length > 0 && (
    <Opener dialog={<PermissionDialog permission={fresh} choose={{ side: other, among: ungranted }} />}>Grant</Opener>
  );
  return (
    <Card title="Permissions" actions={grant}>
      <Loaded resource={permissions}>
        {(rows) => (
          <LongTable
            label="Permissions"
            rows={rows}
            rowKey={(permission) => permission[other]}
            empty={side === "user" ? "This user can connect to no vhost." : "No user can connect to this vhost."}
            columns={[
              sideColumn(other),
              { title: "Configure", cell: ({ configure }) => <Pattern text={configure} /> },
              { title: "Write", cell: ({ write }) => <Pattern text={write} /> },
              { title: "Read", cell: ({ read }) => <Pattern text={read} /> },
              {
                title: "Actions",
                kind: "actions",
                cell: (permission) => <RowActions permission={permission} subject={permission[other]} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function RowActions({ permission, subject }: { permission: Permission; subject: string }) {
  const revoke = (
    <ChangeDialog
      title="Revoke this permission?"
      submit="Revoke"
      danger
      done="Revoked."
      change={{ method: "DELETE", path: pathOf(permission) }}
    />
  );
  const edit = (
    <Editing<Permission> path={pathOf(permission)} title="Permissions">
      {({ value, save }) => <PermissionDialog permission={value} replace={save} />}
    </Editing>
  );
  return (
    <>
      <Opener look="quiet" subject={subject} dialog={edit}>
        Edit
      </Opener>
      <Opener look="quiet" subject={subject} dialog={revoke}>
        Revoke
      </Opener>
    </>
  );
}

interface DialogProps {
  permission: Permission;
  /** For a new permission. */
  choose?: { side: Side; among: string[] };
  /** For one that exists. */
  replace?: Save;
}

function PermissionDialog({ permission, choose, replace }: DialogProps) {
  const [draft, bind] = useDraft(permission);
  const { user, vhost, configure, write, read } = draft;
  const chosen = user !== "" && vhost !== "";
  const body = { configure, write, read };
  const preview = usePreview(chosen ? { method: "PUT", path: pathOf(draft), body, onlyIfNew: !replace } : undefined);
  const allowEverything = () => {
    for (const right of ["configure", "write", "read"] as const) bind(right).onChange(".*");
  };
  return (
    <DraftDialog
      title={chosen ? `Permissions of ${user} in ${vhost}` : "New permissions"}
      submit="Save permissions"
      preview={chosen ? preview : undefined}
      done="Saved the permissions."
      onSubmit={() => (replace ? replace(body) : saveIfNew(pathOf(draft), body))}
    >
      {choose && <SideField {...choose} {...bind(choose.side)} />}
      <p class="muted">Each is a regular expression for names of queues and exchanges. Empty allows none.</p>
      <div class="row">
        <button type="button" onClick={allowEverything}>
          Allow everything
        </button>
      </div>
      <TextField label="Configure" code help="Declare and delete." {...bind("configure")} />
      <TextField label="Write" code help="Publish to an exchange, and bind a queue." {...bind("write")} />
      <TextField label="Read" code help="Consume from or purge a queue, and bind to an exchange." {...bind("read")} />
    </DraftDialog>
  );
}
