import type { ComponentChildren } from "preact";

export function Brand({ caption, children }: { caption: string; children?: ComponentChildren }) {
  return (
    <div class="brand">
      <img src="icon.svg" alt="" width={32} height={32} />
      <div>
        <b>Warren</b>
        <small>{caption}</small>
      </div>
      {children}
    </div>
  );
}
