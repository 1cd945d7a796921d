import { useSession } from "../api/session";
import { setQuery, useAddress } from "../lib/address";
import { url } from "../lib/url";
import { OptionList, SelectField } from "../ui/fields";

/** The path of a list, kept to the vhost that VhostFilter has chosen. */
export function useListPath(resource: string): string {
  const { vhost } = useAddress().query;
  return vhost ? resource + url`/${vhost}` : resource;
}

/** The vhost in which a new object goes unless the user says otherwise. */
export function useLikelyVhost(): string {
  const { vhosts } = useSession();
  return useAddress().query.vhost ?? (vhosts.includes("/") ? "/" : (vhosts[0] ?? ""));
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
      <OptionList options={vhosts} />
    </select>
  );
}

export function VhostField(field: { value: string; onChange: (vhost: string) => void }) {
  const { vhosts } = useSession();
  return vhosts.length > 1 ? <SelectField label="Vhost" options={vhosts} {...field} /> : null;
}
