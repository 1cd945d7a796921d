import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { visible } from "../lib/format";
import { Store, useStore } from "../lib/store";
import { Form, type FormProps } from "./form";
import { isRepeatedClick } from "./once";
import { announce } from "./toast";

// The open dialog belongs to the shell, not to the row that opened it, so a live update cannot take it away.
const opened = new Store<VNode | undefined>(undefined);

function close(): void {
  opened.set(undefined);
}

export function DialogHost() {
  useEffect(() => {
    addEventListener("hashchange", close);
    return () => {
      removeEventListener("hashchange", close);
      close();
    };
  }, []);
  return useStore(opened) ?? null;
}

interface OpenerProps {
  dialog: VNode;
  look?: "primary" | "quiet" | "caution";
  /** Tells it from the same button in other rows. */
  subject?: string;
  children: string;
}

export function Opener({ dialog, look, subject, children }: OpenerProps) {
  return (
    <button
      type="button"
      class={look}
      aria-label={subject && `${children} ${subject}`}
      onClick={(event) => isRepeatedClick(event) || opened.set(dialog)}
    >
      {children}
    </button>
  );
}

interface DialogProps {
  title: string;
  wide?: boolean;
  children?: ComponentChildren;
}

export function Dialog({ title, wide, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} class={wide ? "wide" : undefined} aria-labelledby="dialog-title" onCancel={close}>
      <div class="stack">
        <h2 id="dialog-title">{visible(title)}</h2>
        {children}
      </div>
    </dialog>
  );
}

export function CloseButton({ children = "Close" }: { children?: string }) {
  return (
    <button type="button" onClick={(event) => isRepeatedClick(event) || close()}>
      {children}
    </button>
  );
}

export interface FormDialogProps extends DialogProps, FormProps {
  /** What to announce afterwards, unless the work does that itself. */
  done?: string;
}

/** A form that closes when it has done its work. */
export function FormDialog({ title, wide, done, onSubmit, ...form }: FormDialogProps) {
  const submit = async () => {
    const mine = opened.value;
    await onSubmit();
    if (done) announce(done);
    if (opened.value === mine) close();
  };
  return (
    <Dialog title={title} wide={wide}>
      <Form {...form} onSubmit={submit} buttons={<CloseButton>Cancel</CloseButton>} />
    </Dialog>
  );
}
