import type { VNode } from "preact";
import { type Edited, useEdited } from "../api/use_edited";
import { CloseButton, Dialog } from "../ui/dialog";
import { Loaded } from "../ui/loaded";

interface Props<T> {
  path: string;
  /** Of the dialog that shows until the object is read. */
  title: string;
  children: (edited: Edited<T>) => VNode;
}

/** Reads an object afresh, and then shows the dialog that edits it. */
export function Editing<T>({ path, title, children }: Props<T>) {
  const edited = useEdited<T>(path);
  if (edited.data) return children(edited.data);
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
