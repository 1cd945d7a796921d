import type { ComponentChildren } from "preact";
import { Icon, type Tone } from "./icon";

interface Props {
  tone: Tone;
  children: ComponentChildren;
}

export function Status({ tone, children }: Props) {
  return (
    <span class={`status ${tone}`}>
      <Icon name={tone} />
      {children}
    </span>
  );
}

export function Notice({ tone, children }: Props) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Warnings({ warnings }: { warnings: string[] | undefined }) {
  return (
    <>
      {warnings?.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
    </>
  );
}

export function Tags({ tags }: { tags: (string | false | null | undefined)[] }) {
  return (
    <span class="tags">
      {tags.filter(Boolean).map((tag) => (
        <span key={tag} class="tag">
          {tag}
        </span>
      ))}
    </span>
  );
}
