// What keeps one gesture from acting twice.
import { useRef, useState } from "preact/hooks";

/**
 * Whether this is the second click of a double click. The node often answers before that click comes, and by then
 * another button may be under the pointer, so being busy is not enough to ignore it.
 */
export function isRepeatedClick(event: MouseEvent): boolean {
  return event.detail > 1;
}

/** Gives whether some work is under way, and a function that starts work unless some is. */
export function useOneAtATime(): [boolean, (work: () => Promise<unknown>) => void] {
  const [busy, setBusy] = useState(false);
  // State changes only at the next render, which a second event can precede.
  const running = useRef(false);
  const start = (work: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setBusy(true);
    void work().finally(() => {
      running.current = false;
      setBusy(false);
    });
  };
  return [busy, start];
}
