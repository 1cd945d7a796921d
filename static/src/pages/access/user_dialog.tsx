import { change, create, request } from "../../api/client";
import { noteIfLoggedOut, together, usePreview } from "../../api/preview";
import type { User } from "../../api/types";
import type { Save } from "../../api/use_edited";
import { useSession } from "../../api/session";
import { go } from "../../lib/address";
import { url } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { DraftDialog } from "../../parts/consequences";
import { Editing } from "../../parts/editing";
import { CheckListField, NameField, TextField, Toggle } from "../../ui/fields";
import { Notice } from "../../ui/status";

const tagMeanings = {
  management: "management: uses the console in their own vhosts",
  policymaker: "policymaker: also sets policies there",
  monitoring: "monitoring: also sees every node, vhost and connection",
  administrator: "administrator: does everything",
};

export function EditUserDialog({ name }: { name: string }) {
  return (
    <Editing<User> path={url`users/${name}`} title={`Edit ${name}`}>
      {({ value, save }) => <UserDialog user={value} replace={save} />}
    </Editing>
  );
}

/** Without a user, it makes one. */
export function UserDialog({ user, replace }: { user?: User; replace?: Save }) {
  const [{ name, password, again, tags, disconnect }, bind] = useDraft({
    name: user?.name ?? "",
    password: "",
    again: "",
    tags: user?.tags ?? [],
    disconnect: false,
  });
  const self = useSession().user.name === user?.name;
  const demotesSelf = self && !tags.includes("administrator");
  const ownTags = user?.tags.filter((tag) => !Object.hasOwn(tagMeanings, tag)).map((tag) => [tag, tag] as const) ?? [];

  const path = url`users/${name}`;
  const connectionsPath = url`connections/username/${name}`;
  const closes = password !== "" && disconnect;
  // Any new password has the same effect, so the one that is being typed need not be sent.
  const body = { tags, password: password === "" ? undefined : "a new one" };
  const saving = usePreview(name === "" ? undefined : { method: "PUT", path, body, onlyIfNew: !user });
  const closing = usePreview(closes ? { method: "DELETE", path: connectionsPath } : undefined);
  const preview = closes ? together(saving, closing) : saving;

  const save = async () => {
    if (password !== again) throw new Error("The two passwords differ.");
    if (replace) {
      await replace({ tags, password: password || undefined });
      if (closes) {
        // The new password has ended this page's own session, which the next request needs.
        if (self) await request("login", { method: "POST", body: { username: name, password } });
        await change("DELETE", connectionsPath, undefined, {
          headers: { "X-Reason": "The user's password was changed" },
        });
      } else {
        noteIfLoggedOut(saving.data, `Saved ${name}.`);
      }
    } else {
      await create(path, { tags, password });
      go(path);
    }
  };

  const secret = { type: "password", autocomplete: "new-password", required: !user } as const;
  return (
    <DraftDialog
      title={user ? `Edit ${user.name}` : "New user"}
      submit="Save user"
      done={`Saved ${name}.`}
      preview={name === "" ? undefined : preview}
      onSubmit={save}
    >
      {!user && <NameField label="Name" {...bind("name")} />}
      <div class="columns narrow">
        <TextField label="Password" placeholder={user && "Unchanged"} {...secret} {...bind("password")} />
        <TextField label="Password again" {...secret} {...bind("again")} />
      </div>
      {user && password !== "" && (
        <Toggle
          label="Close their open connections"
          help="Otherwise clients that are connected go on, and need the new password only when they connect again."
          {...bind("disconnect")}
        />
      )}
      <CheckListField
        label="Tags (an application needs none)"
        options={{ ...tagMeanings, ...Object.fromEntries(ownTags) }}
        {...bind("tags")}
      />
      {demotesSelf && <Notice tone="warn">This is you. Only another administrator could give the tag back.</Notice>}
    </DraftDialog>
  );
}
