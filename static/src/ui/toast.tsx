import { useEffect } from "preact/hooks";
import { Store, useStore } from "../lib/store";
import type { Tone } from "./icon";
import { Notice } from "./status";

const latest = new Store<{ text: string; tone: Tone } | undefined>(undefined);

/** Says for a few seconds how an action ended. */
export function announce(text: string, tone: Tone = "good"): void {
  latest.set({ text, tone });
}

export function Toast() {
  const toast = useStore(latest);
  useEffect(() => {
    const timer = setTimeout(() => latest.set(undefined), 5000);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div class="toast" role="status">
      {toast && <Notice tone={toast.tone}>{toast.text}</Notice>}
    </div>
  );
}
