import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Notice } from "./status";

export interface FormProps {
  submit: string;
  /** What it throws is shown in the form, which keeps what was typed. */
  onSubmit: () => Promise<unknown>;
  danger?: boolean;
  disabled?: boolean;
  /** More buttons, before the one that submits. */
  buttons?: ComponentChildren;
  children?: ComponentChildren;
}

export function Form({ submit, onSubmit, danger, disabled, buttons, children }: FormProps) {
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();

  const run = (event: Event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setProblem(undefined);
    Promise.resolve()
      .then(onSubmit)
      .catch((error: unknown) => setProblem(messageOf(error)))
      .finally(() => setBusy(false));
  };

  return (
    <form class="stack" onSubmit={run}>
      {children}
      {problem && <Notice tone="bad">{problem}</Notice>}
      <div class="row end">
        {buttons}
        <button type="submit" class={danger ? "danger" : "primary"} disabled={disabled} aria-busy={busy}>
          {submit}
        </button>
      </div>
    </form>
  );
}
