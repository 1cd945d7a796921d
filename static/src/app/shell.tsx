import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { messageOf, silentSince } from "../api/client";
import { useAddress } from "../lib/address";
import { useStore } from "../lib/store";
import { DialogHost } from "../ui/dialog";
import { Page } from "../ui/layout";
import { Notice } from "../ui/status";
import { Toast } from "../ui/toast";
import { NodeTrouble } from "./node_trouble";
import { type Section, sections } from "./sections";
import { useRole } from "../api/session";
import { Sidebar } from "./sidebar";

export function Shell() {
  const { path, segments } = useAddress();
  const stale = useStore(silentSince) !== undefined;
  const section = sections.find((candidate) => candidate.path === (segments[0] ?? ""));
  const main = useRef<HTMLElement>(null);

  // As after loading a page, the keyboard and a screen reader start from its top.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <div class="shell">
      <Sidebar current={section} />
      <main class="stack" ref={main} tabIndex={-1}>
        <NodeTrouble />
        <div class={stale ? "stack stale" : "stack"}>
          <View key={path} section={section} rest={segments.slice(1)} />
        </div>
        <DialogHost />
        <Toast />
      </main>
    </div>
  );
}

function View({ section, rest }: { section: Section | undefined; rest: string[] }) {
  const [failure] = useErrorBoundary() as [unknown, unknown];
  const permitted = useRole(section?.role ?? "management");
  if (!section) return <Problem title="No such page" text="Choose a section from the menu." />;
  if (!permitted)
    return <Problem title={section.title} text={`This page needs the ${[section.role].flat().join(" or ")} tag.`} />;
  if (failure)
    return <Problem title={section.title} text={`The console could not draw this page: ${messageOf(failure)}`} />;
  return section.page(rest);
}

function Problem({ title, text }: { title: string; text: string }) {
  return (
    <Page title={title}>
      <Notice tone="bad">{text}</Notice>
    </Page>
  );
}
