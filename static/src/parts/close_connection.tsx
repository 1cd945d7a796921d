import { change } from "../api/client";
import { useRole, useSession } from "../api/session";
import { url } from "../lib/url";
import { useDraft } from "../lib/use_draft";
import { FormDialog, Opener } from "../ui/dialog";
import { TextField } from "../ui/fields";
import type { Column } from "../ui/table";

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
    <FormDialog
      title="Close this connection?"
      submit="Close connection"
      danger
      done="Closed the connection."
      onSubmit={() => change("DELETE", url`connections/${name}`, undefined, { headers })}
    >
      <p>
        All channels and consumers of <b>{name}</b> end. Its unacknowledged messages are requeued, and its exclusive
        queues are deleted with their messages. The client may connect again.
      </p>
      <TextField label="Reason" help="The client is told this." {...bind("reason")} />
    </FormDialog>
  );
}
