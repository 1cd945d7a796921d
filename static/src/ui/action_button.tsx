import { messageOf } from "../api/client";
import { isRepeatedClick, useOneAtATime } from "./once";
import { announce } from "./toast";

interface Props {
  action: () => Promise<unknown>;
  /** What to announce afterwards. */
  done: string;
  children: string;
}

/** For an action that loses nothing, and so needs no second thought. */
export function ActionButton({ action, done, children }: Props) {
  const [busy, start] = useOneAtATime();
  const run = (event: MouseEvent) => {
    if (isRepeatedClick(event)) return;
    start(() =>
      action().then(
        () => announce(done),
        (error: unknown) => announce(messageOf(error), "bad"),
      ),
    );
  };
  return (
    <button type="button" aria-busy={busy} onClick={run}>
      {children}
    </button>
  );
}
