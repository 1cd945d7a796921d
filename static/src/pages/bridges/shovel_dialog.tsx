import type { Fields } from "../../api/types";
import { plain } from "../../lib/format";
import { useDraft } from "../../lib/use_draft";
import { without } from "../../lib/without";
import { typed } from "../../parts/settings";
import { SettingsField } from "../../parts/settings_field";
import { SelectField, TextField } from "../../ui/fields";
import { type EditorProps, ParameterDialog, UriField } from "./editor_parts";
import { shovelKeys } from "./keys";
import { fieldsOf, urisText, urisValue } from "./parameter";

/** What the keys of one end begin with. */
type Side = "src" | "dest";

interface End {
  uris: string;
  /** "queue", "exchange", or for a destination "own": the exchange that each message was published to. */
  kind: string;
  name: string;
  /** Undefined if it is not set. At a destination, that differs from an empty one. */
  key: string | undefined;
}

const endKeys = ["src", "dest"].flatMap((side) =>
  ["uri", "queue", "exchange", "exchange-key"].map((key) => `${side}-${key}`),
);

function endOf(stored: Fields, side: Side): End {
  const text = (key: string) => (stored[`${side}-${key}`] == null ? undefined : plain(stored[`${side}-${key}`]));
  const kind = ["queue", "exchange"].find((key) => text(key) !== undefined) ?? (side === "src" ? "queue" : "own");
  return { uris: urisText(stored[`${side}-uri`]), kind, name: text(kind) ?? "", key: text("exchange-key") };
}

function keysOf({ uris, kind, name, key }: End, side: Side): Fields {
  return {
    [`${side}-uri`]: urisValue(uris),
    ...(kind !== "own" && { [`${side}-${kind}`]: name }),
    ...(kind !== "queue" && { [`${side}-exchange-key`]: key }),
  };
}

/** Only a destination exchange may be without a name: that is the default exchange. */
function needsName({ kind }: End, side: Side): boolean {
  return side === "src" || kind === "queue";
}

function isFilledIn(end: End, side: Side): boolean {
  return end.uris !== "" && (end.name !== "" || !needsName(end, side));
}

export function ShovelDialog({ edited }: EditorProps) {
  const stored = edited ? fieldsOf(edited.value) : { "dest-queue": "" };
  const [{ src, dest, others }, bind] = useDraft({
    src: endOf(stored, "src"),
    dest: endOf(stored, "dest"),
    others: without(stored, ...endKeys),
  });
  const value = { ...keysOf(src, "src"), ...keysOf(dest, "dest"), ...typed(others, shovelKeys) };
  const filledIn = isFilledIn(src, "src") && isFilledIn(dest, "dest");
  return (
    <ParameterDialog component="shovel" edited={edited} value={filledIn ? value : undefined}>
      <EndFields side="src" {...bind("src")} />
      <EndFields side="dest" {...bind("dest")} />
      <SettingsField known={shovelKeys} {...bind("others")} />
    </ParameterDialog>
  );
}

const wording = {
  src: {
    title: "Source",
    uris: "Without a host it is this cluster: amqp:///VHOST, or amqp:// for the vhost /.",
    verb: "Take from",
    kinds: { queue: "A queue", exchange: "An exchange" },
    key: "Binding key",
  },
  dest: {
    title: "Destination",
    uris: "Several URIs, with blanks between them, are tried in turn.",
    verb: "Publish to",
    kinds: { queue: "A queue", exchange: "An exchange", own: "Each message's exchange" },
    key: "Routing key",
  },
};

function EndFields({ side, value: end, onChange }: { side: Side; value: End; onChange: (end: End) => void }) {
  const words = wording[side];
  return (
    <>
      <UriField
        label={`${words.title} URI`}
        help={words.uris}
        value={end.uris}
        onChange={(uris) => onChange({ ...end, uris })}
      />
      <div class="columns narrow">
        <SelectField
          label={words.verb}
          options={words.kinds}
          value={end.kind}
          onChange={(kind) => onChange({ ...end, kind })}
        />
        {end.kind !== "own" && (
          <TextField
            label={`${words.title} ${end.kind}`}
            required={needsName(end, side)}
            value={end.name}
            onChange={(name) => onChange({ ...end, name })}
          />
        )}
        {end.kind !== "queue" && (
          <TextField
            label={words.key}
            placeholder={side === "dest" && end.key === undefined ? "Each message's own" : undefined}
            value={end.key ?? ""}
            onChange={(key) => onChange({ ...end, key: key || undefined })}
          />
        )}
      </div>
    </>
  );
}
