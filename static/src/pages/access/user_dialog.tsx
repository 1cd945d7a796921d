import { change, create } from "../../api/client";
import type { User } from "../../api/types";
import { useSession } from "../../api/session";
import { go } from "../../lib/address";
import { url } from "../../lib/url";
import { useDraft } from "../../lib/use_draft";
import { FormDialog } from "../../ui/dialog";
import { CheckListField, NameField, TextField } from "../../ui/fields";
import { Notice } from "../../ui/status";

const tagMeanings = {
  management: "management: uses the console in their own vhosts",
  policymaker: "policymaker: also sets policies there",
  monitoring: "monitoring: also sees every node, vhost and connection",
  administrator: "administrator: does everything",
};

/** Without a user, it makes one. */
export function UserDialog({ user }: { user?: User }) {
  const [{ name, password, again, tags }, bind] = useDraft({
    name: user?.name ?? "",
    password: "",
    again: "",
    tags: user?.tags ?? [],
  });
  const self = useSession().user.name === user?.name;
  const demotesSelf = self && !tags.includes("administrator");
  const ownTags = user?.tags.filter((tag) => !Object.hasOwn(tagMeanings, tag)).map((tag) => [tag, tag] as const) ?? [];

  const save = async () => {
    if (password !== again) throw new Error("The two passwords differ.");
    if (user) {
      await change("PUT", url`users/${name}`, { tags, password: password || undefined });
    } else {
      await create(url`users/${name}`, { tags, password });
      go(url`users/${name}`);
    }
  };

  const secret = { type: "password", autocomplete: "new-password", required: !user } as const;
  return (
    <FormDialog
      title={user ? `Edit ${user.name}` : "New user"}
      submit="Save user"
      done={`Saved ${name}.`}
      onSubmit={save}
    >
      {!user && <NameField label="Name" {...bind("name")} />}
      <div class="columns narrow">
        <TextField label="Password" placeholder={user && "Unchanged"} {...secret} {...bind("password")} />
        <TextField label="Password again" {...secret} {...bind("again")} />
      </div>
      <CheckListField
        label="Tags (an application needs none)"
        options={{ ...tagMeanings, ...Object.fromEntries(ownTags) }}
        {...bind("tags")}
      />
      {self && password !== "" && <Notice tone="info">You will be asked to log in with the new password.</Notice>}
      {demotesSelf && <Notice tone="warn">This is you. Only another administrator could give the tag back.</Notice>}
    </FormDialog>
  );
}
