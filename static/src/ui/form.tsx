import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { isRepeatedClick, useOneAtATime } from "./once";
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
  const [busy, start] = useOneAtATime();
  const [problem, setProblem] = useState<string>();

  const run = (event: Event) => {
    event.preventDefault();
    start(async () => {
      setProblem(undefined);
      try {
        await onSubmit();
      } catch (error) {
        setProblem(messageOf(error));
      }
    });
  };

  return (
    // A problem was with what the form held then, so a change to that withdraws it.
    <form class="stack" onSubmit={run} onKeyDown={ignoreHeldEnter} onInput={() => setProblem(undefined)}>
      {children}
      {problem && <Notice tone="bad">{problem}</Notice>}
      <div class="row end">
        {buttons}
        <button
          type="submit"
          class={danger ? "danger" : "primary"}
          disabled={disabled}
          aria-busy={busy}
          onClick={(event) => isRepeatedClick(event) && event.preventDefault()}
        >
          {submit}
        </button>
      </div>
    </form>
  );
}

/** A key that is held down repeats, and each repeat would submit the form again. */
function ignoreHeldEnter(event: KeyboardEvent): void {
  if (event.repeat && event.key === "Enter" && !(event.target instanceof HTMLTextAreaElement)) event.preventDefault();
}
