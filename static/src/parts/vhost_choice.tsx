import { useRight, useSession } from "../api/session";
import { setQuery, useAddress } from "../lib/address";
import { url } from "../lib/url";
import { OptionList, SelectField } from "../ui/fields";

/** The path of a list, kept to the vhost that VhostFilter has chosen. */
export function useListPath(resource: string): string {
  const { vhost } = useAddress().query;
  return vhost ? resource + url`/${vhost}` : resource;
}

/** The vhost in which a new object goes unless the user says otherwise. */
export function useLikelyVhost(among: string[]): string {
  return useAddress().query.vhost || (among.includes("/") ? "/" : (among[0] ?? ""));
}

/** The vhosts that can take a new queue or exchange. None, if the list on show is that of one which cannot. */
export function useVhostsToDeclareIn(): string[] {
  const { vhosts } = useSession();
  const { vhost } = useAddress().query;
  const configures = useRight("configure");
  return vhost && !configures(vhost) ? [] : vhosts.filter(configures);
}

/** An address may name a vhost that the session has not heard of, and a menu must still show what is chosen. */
function including(chosen: string, vhosts: string[]): string[] {
  return chosen === "" || vhosts.includes(chosen) ? vhosts : [...vhosts, chosen];
}

export function VhostFilter() {
  const { vhosts } = useSession();
  const { vhost = "" } = useAddress().query;
  if (vhosts.length < 2 && vhost === "") return null;
  return (
    <select
      aria-label="Vhost"
      value={vhost}
      onChange={(event) => setQuery({ vhost: event.currentTarget.value, page: undefined })}
    >
      <option value="">All vhosts</option>
      <OptionList options={including(vhost, vhosts)} />
    </select>
  );
}

export function VhostField({ among, ...field }: { among: string[]; value: string; onChange: (vhost: string) => void }) {
  const vhosts = including(field.value, among);
  return vhosts.length > 1 ? <SelectField label="Vhost" options={vhosts} {...field} /> : null;
}
