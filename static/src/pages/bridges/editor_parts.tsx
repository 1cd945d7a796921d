// What the editors of a shovel and of an upstream share.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { create } from "../../api/client";
import { usePreview } from "../../api/preview";
import { hasRole, mayChangeIn, useSession } from "../../api/session";
import type { BridgeComponent, BridgeParameter, Fields } from "../../api/types";
import type { Edited } from "../../api/use_edited";
import { useResource } from "../../api/use_resource";
import { useDraft } from "../../lib/use_draft";
import { DraftDialog } from "../../parts/consequences";
import { useLikelyVhost, VhostField } from "../../parts/vhost_choice";
import { NameField, TextField } from "../../ui/fields";
import { Notice } from "../../ui/status";
import { masked, nouns, parameterPath } from "./parameter";

export interface EditorProps {
  /** Absent for a new one. */
  edited?: Edited<BridgeParameter>;
}

export function useVhostsToDefineIn(): string[] {
  const { user, vhosts } = useSession();
  return hasRole(user, "policymaker") ? vhosts.filter((vhost) => mayChangeIn(user, vhost)) : [];
}

interface DialogProps extends EditorProps {
  component: BridgeComponent;
  /** Undefined until the fields are filled in. */
  value: Fields | undefined;
  children: ComponentChildren;
}

export function ParameterDialog({ component, edited, value, children }: DialogProps) {
  const vhosts = useVhostsToDefineIn();
  const likelyVhost = useLikelyVhost(vhosts);
  const [named, bind] = useDraft({ name: edited?.value.name ?? "", vhost: edited?.value.vhost ?? likelyVhost });
  const path = parameterPath({ component, ...named });

  // A PUT starts it unless told not to, and its tag does not change when a colleague stops it. So that is watched.
  const current = useResource<BridgeParameter>(edited && path).data ?? edited?.value;
  const body = { value, stopped: current?.stopped === true };
  const ready = value !== undefined && named.name !== "";
  const preview = usePreview(ready ? { method: "PUT", path, body, onlyIfNew: !edited } : undefined);

  return (
    <DraftDialog
      title={edited ? `Edit ${named.name}` : `New ${nouns[component]}`}
      wide
      submit={`Save ${nouns[component]}`}
      done={`Saved ${named.name}.`}
      preview={ready ? preview : undefined}
      onSubmit={() => (edited ? edited.save(body) : create(path, body))}
    >
      {body.stopped && <Notice tone="info">It is stopped, and saving does not start it.</Notice>}
      {!edited && (
        <div class="columns narrow">
          <NameField label="Name" {...bind("name")} />
          <VhostField among={vhosts} {...bind("vhost")} />
        </div>
      )}
      {children}
    </DraftDialog>
  );
}

interface UriProps {
  label: string;
  help: string;
  value: string;
  onChange: (uris: string) => void;
}

/** A stored password stays hidden, and its URI as it is, until the user asks to see it. */
export function UriField({ value, ...field }: UriProps) {
  const [hidden, setHidden] = useState(masked(value) !== value);
  const input = (
    <TextField
      {...field}
      code
      required
      placeholder="amqp://USER:PASSWORD@HOST/VHOST"
      disabled={hidden}
      value={hidden ? masked(value) : value}
    />
  );
  if (!hidden) return input;
  return (
    <div class="setting">
      {input}
      <button type="button" aria-label={`Show and edit ${field.label}`} onClick={() => setHidden(false)}>
        Show and edit
      </button>
    </div>
  );
}
