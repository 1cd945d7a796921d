import type { VNode } from "preact";
import { type Save, useEdited } from "../api/use_edited";
import { CloseButton, Dialog } from "../ui/dialog";
import { Loaded } from "../ui/loaded";

interface Props<T> {
  path: string;
  /** Of the dialog that shows until the object is read. */
  title: string;
  children: (value: T, save: Save) => VNode;
}

/** Reads an object afresh, and then shows the dialog that edits it. */
export function Editing<T>({ path, title, children }: Props<T>) {
  const edited = useEdited<T>(path);
  if (edited.data) return children(edited.data.value, edited.data.save);
  return (
    <Dialog title={title}>
      <Loaded resource={edited} missing="It has just been deleted.">
        {() => null}
      </Loaded>
      <div class="row end">
        <CloseButton />
      </div>
    </Dialog>
  );
}
