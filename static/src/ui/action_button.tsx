import { useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { announce } from "./toast";

interface Props {
  action: () => Promise<unknown>;
  /** What to announce afterwards. */
  done: string;
  children: string;
}

/** For an action that loses nothing, and so needs no second thought. */
export function ActionButton({ action, done, children }: Props) {
  const [busy, setBusy] = useState(false);
  const run = () => {
    if (busy) return;
    setBusy(true);
    action()
      .then(
        () => announce(done),
        (error: unknown) => announce(messageOf(error), "bad"),
      )
      .finally(() => setBusy(false));
  };
  return (
    <button type="button" aria-busy={busy} onClick={run}>
      {children}
    </button>
  );
}
