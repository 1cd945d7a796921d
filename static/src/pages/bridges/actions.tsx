// The buttons that make and change bridges.
import { hasRole, mayChangeIn, useSession } from "../../api/session";
import type { BridgeComponent, BridgeParameter, Named } from "../../api/types";
import { ChangeDialog } from "../../parts/consequences";
import { Editing } from "../../parts/editing";
import { Opener } from "../../ui/dialog";
import { useVhostsToDefineIn } from "./editor_parts";
import { nouns, parameterPath } from "./parameter";
import { ShovelDialog } from "./shovel_dialog";
import { UpstreamDialog } from "./upstream_dialog";

const editors = { shovel: ShovelDialog, "federation-upstream": UpstreamDialog };

export function NewParameter({ component }: { component: BridgeComponent }) {
  const Editor = editors[component];
  if (useVhostsToDefineIn().length === 0) return null;
  return <Opener dialog={<Editor />}>{`New ${nouns[component]}`}</Opener>;
}

export function ParameterActions({ parameter }: { parameter: BridgeParameter }) {
  const { component, name } = parameter;
  const path = parameterPath(parameter);
  const Editor = editors[component];
  const edit = (
    <Editing<BridgeParameter> path={path} title={`Edit ${name}`}>
      {(edited) => <Editor edited={edited} />}
    </Editing>
  );
  const subject = { name, noun: nouns[component] };
  return (
    <>
      <Opener look="quiet" subject={name} dialog={edit}>
        Edit
      </Opener>
      <Action {...subject} verb={parameter.stopped ? "Start" : "Stop"} path={path} />
      <Action {...subject} verb="Delete" path={path} />
    </>
  );
}

/** `path` is that of the shovel or link. */
export function Restart({ vhost, ...action }: Named & { noun: string; path: string }) {
  const { user } = useSession();
  return hasRole(user, "monitoring") && mayChangeIn(user, vhost) ? <Action {...action} verb="Restart" /> : null;
}

const verbs = {
  Start: { method: "POST", suffix: "/start", past: "Started" },
  Stop: { method: "POST", suffix: "/stop", past: "Stopped" },
  Restart: { method: "DELETE", suffix: "/restart", past: "Restarted" },
  Delete: { method: "DELETE", suffix: "", past: "Deleted" },
} as const;

function Action({ verb, noun, name, path }: { verb: keyof typeof verbs; noun: string; name: string; path: string }) {
  const { method, suffix, past } = verbs[verb];
  const dialog = (
    <ChangeDialog
      title={`${verb} ${name}?`}
      submit={`${verb} ${noun}`}
      danger={verb === "Delete"}
      done={`${past} ${name}.`}
      change={{ method, path: path + suffix }}
    />
  );
  return (
    <Opener look="quiet" subject={name} dialog={dialog}>
      {verb}
    </Opener>
  );
}
