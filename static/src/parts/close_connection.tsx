import { useRole, useSession } from "../api/session";
import { url } from "../lib/url";
import { useDraft } from "../lib/use_draft";
import { Opener } from "../ui/dialog";
import { TextField } from "../ui/fields";
import type { Column } from "../ui/table";
import { ChangeDialog } from "./consequences";

interface Target {
  name: string;
  user: string;
}

export function closeColumn<T>(connectionOf: (row: T) => Target): Column<T> {
  return { title: "Actions", kind: "actions", cell: (row) => <CloseConnection {...connectionOf(row)} look="quiet" /> };
}

export function CloseConnection({ name, user, look }: Target & { look?: "quiet" }) {
  const own = useSession().user.name === user;
  if (!useRole("administrator") && !own) return null;
  return (
    <Opener look={look} subject={look && name} dialog={<CloseDialog name={name} />}>
      Close
    </Opener>
  );
}

function CloseDialog({ name }: { name: string }) {
  const [{ reason }, bind] = useDraft({ reason: "Closed from the console" });
  // A header carries bytes, and fetch takes them one to a character.
  const headers = { "X-Reason": String.fromCharCode(...new TextEncoder().encode(reason)) };
  return (
    <ChangeDialog
      title="Close this connection?"
      submit="Close connection"
      danger
      done="Closed the connection."
      change={{ method: "DELETE", path: url`connections/${name}` }}
      headers={headers}
    >
      <TextField label="Reason" help="The client is told this." {...bind("reason")} />
    </ChangeDialog>
  );
}
