import { change } from "../../api/client";
import type { Permission } from "../../api/types";
import { useResource } from "../../api/use_resource";
import { url } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { FormDialog, Opener } from "../../ui/dialog";
import { SelectField, TextField } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Loaded } from "../../ui/loaded";
import { LongTable } from "../../ui/long_table";

type Side = "user" | "vhost";

const titles = { user: "User", vhost: "Vhost" };

function pathOf({ vhost, user }: Permission): string {
  return url`permissions/${vhost}/${user}`;
}

/** A permission joins a user and a vhost. This shows all those of one user, or of one vhost. */
export function PermissionsCard({ of: side, name }: { of: Side; name: string }) {
  const other = side === "user" ? "vhost" : "user";
  const permissions = useResource<Permission[]>(url`${side}s/${name}/permissions`, { everyMs: 5000 });
  const everyOther = useResource<{ name: string }[]>(`${other}s?columns=name`, { everyMs: 5000 }).data ?? [];
  const ungranted = everyOther
    .map((each) => each.name)
    .filter((each) => permissions.data?.every((granted) => granted[other] !== each));

  const fresh = { user: name, vhost: name, [other]: ungranted[0], configure: ".*", write: ".*", read: ".*" };
  const grant = ungranted.length > 0 && (
    <Opener dialog={<PermissionDialog permission={fresh} choose={{ side: other, among: ungranted }} />}>Grant</Opener>
  );
  const pattern = (text: string) => (text === "" ? <span class="muted">nothing</span> : <code>{text}</code>);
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
              {
                title: titles[other],
                kind: "name",
                cell: (permission) => <a href={url`#/${other}s/${permission[other]}`}>{permission[other]}</a>,
              },
              { title: "Configure", cell: (permission) => pattern(permission.configure) },
              { title: "Write", cell: (permission) => pattern(permission.write) },
              { title: "Read", cell: (permission) => pattern(permission.read) },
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
    <FormDialog
      title="Revoke this permission?"
      submit="Revoke"
      danger
      done="Revoked."
      onSubmit={() => change("DELETE", pathOf(permission))}
    >
      <p>
        <b>{permission.user}</b> will no longer be able to use the vhost <b>{permission.vhost}</b>.
      </p>
    </FormDialog>
  );
  return (
    <>
      <Opener look="quiet" subject={subject} dialog={<PermissionDialog permission={permission} />}>
        Edit
      </Opener>
      <Opener look="quiet" subject={subject} dialog={revoke}>
        Revoke
      </Opener>
    </>
  );
}

function PermissionDialog({
  permission,
  choose,
}: {
  permission: Permission;
  choose?: { side: Side; among: string[] };
}) {
  const [draft, bind] = useDraft(permission);
  const { configure, write, read } = draft;
  return (
    <FormDialog
      title={`Permissions of ${draft.user} in ${draft.vhost}`}
      submit="Save permissions"
      done="Saved the permissions."
      onSubmit={() => change("PUT", pathOf(draft), { configure, write, read })}
    >
      {choose && <SelectField label={titles[choose.side]} options={choose.among} {...bind(choose.side)} />}
      <p class="muted">Each is a regular expression for names of queues and exchanges. Empty allows none.</p>
      <TextField label="Configure" code help="Declare and delete." {...bind("configure")} />
      <TextField label="Write" code help="Publish to an exchange, and bind a queue." {...bind("write")} />
      <TextField label="Read" code help="Consume from or purge a queue, and bind to an exchange." {...bind("read")} />
    </FormDialog>
  );
}
