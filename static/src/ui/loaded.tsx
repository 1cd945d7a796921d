import type { ComponentChildren } from "preact";
import type { Resource } from "../api/use_resource";
import { Notice } from "./status";

interface Props<T> {
  resource: Resource<T>;
  /** What to say when the node answers 404. */
  missing?: string;
  children: (data: T) => ComponentChildren;
}

/** Shows a resource once it is there, and until then why it is not. */
export function Loaded<T>({ resource: { data, error }, missing, children }: Props<T>) {
  if (data !== undefined) {
    // The shell already says so when the node does not answer at all.
    const failing = error !== undefined && error.status !== 0;
    return (
      <>
        {failing && <Notice tone="warn">This is out of date: {error.message}</Notice>}
        {children(data)}
      </>
    );
  }
  if (error?.status === 404 && missing) return <Notice tone="info">{missing}</Notice>;
  if (error) return <Notice tone="bad">{error.message}</Notice>;
  return (
    <p class="empty loading" role="status">
      Loading…
    </p>
  );
}
