// What permissions and topic permissions have in common.
import { useResource } from "../../api/use_resource";
import { url } from "../../lib/url";
import { SelectField } from "../../ui/fields";
import type { Column } from "../../ui/table";

/** A permission joins a user and a vhost. */
export type Side = "user" | "vhost";

const titles = { user: "User", vhost: "Vhost" };

export function useNamesOf(side: Side): string[] {
  const all = useResource<{ name: string }[]>(`${side}s?columns=name`, { everyMs: 5000 }).data ?? [];
  return all.map(({ name }) => name);
}

export function sideColumn<T extends Record<Side, string>>(side: Side): Column<T> {
  return {
    title: titles[side],
    kind: "name",
    cell: (grant) => <a href={url`#/${side}s/${grant[side]}`}>{grant[side]}</a>,
  };
}

export function Pattern({ text }: { text: string }) {
  return text === "" ? <span class="muted">nothing</span> : <code>{text}</code>;
}

interface SideFieldProps {
  side: Side;
  among: string[];
  value: string;
  onChange: (name: string) => void;
}

/** Nothing is chosen at first, so that a quick Save cannot give access to the wrong vhost or user. */
export function SideField({ side, among, ...field }: SideFieldProps) {
  const options = { "": `Choose a ${side}`, ...Object.fromEntries(among.map((name) => [name, name])) };
  return <SelectField label={titles[side]} options={options} {...field} />;
}
