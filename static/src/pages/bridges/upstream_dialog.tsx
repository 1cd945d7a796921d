import { useDraft } from "../../lib/use_draft";
import { without } from "../../lib/without";
import { typed } from "../../parts/settings";
import { SettingsField } from "../../parts/settings_field";
import { type EditorProps, ParameterDialog, UriField } from "./editor_parts";
import { upstreamKeys } from "./keys";
import { fieldsOf, urisText, urisValue } from "./parameter";

export function UpstreamDialog({ edited }: EditorProps) {
  const stored = fieldsOf(edited?.value);
  const [{ uris, others }, bind] = useDraft({ uris: urisText(stored.uri), others: without(stored, "uri") });
  const value = uris === "" ? undefined : { uri: urisValue(uris), ...typed(others, upstreamKeys) };
  return (
    <ParameterDialog component="federation-upstream" edited={edited} value={value}>
      <UriField
        label="URI"
        help="The broker to get messages from. Several URIs, with blanks between them, are tried in turn."
        {...bind("uris")}
      />
      <SettingsField known={upstreamKeys} {...bind("others")} />
    </ParameterDialog>
  );
}
