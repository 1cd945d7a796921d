import { type ComponentChildren, Fragment } from "preact";
import { useEffect, useId } from "preact/hooks";
import { visible } from "../lib/format";

interface PageProps {
  title: string;
  parent?: ComponentChildren;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, parent, about, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Warren`;
  }, [title]);
  return (
    <>
      <header class="page-head">
        <div>
          {parent && <div class="small">{parent}</div>}
          <h1>{visible(title)}</h1>
          {about && <div class="muted">{about}</div>}
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

interface CardProps {
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, actions, children }: CardProps) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        <div class="row">{actions}</div>
      </header>
      {children}
    </section>
  );
}

/** Labelled values. Those that are undefined are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          value !== undefined && (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

export function Figures({ figures }: { figures: Record<string, ComponentChildren> }) {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}
