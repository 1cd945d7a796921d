import type { Fields } from "../api/types";
import { plain } from "../lib/format";
import { without } from "../lib/without";
import { SelectField, TextField } from "../ui/fields";
import { RemoveButton } from "../ui/pairs_field";
import type { Setting } from "./settings";

interface Props {
  known: Setting[];
  value: Fields;
  onChange: (values: Fields) => void;
}

/** A typed field for each key that is set, and a menu of the others. */
export function SettingsField({ known, value: values, onChange }: Props) {
  const add = (menu: HTMLSelectElement) => {
    const setting = known.find(({ key }) => key === menu.value);
    if (setting) onChange({ ...values, [setting.key]: initialValue(setting) });
    menu.value = "";
  };
  return (
    <>
      {Object.entries(values).map(([key, value]) => (
        <div key={key} class="setting">
          <Control
            name={key}
            setting={known.find((setting) => setting.key === key)}
            value={plain(value)}
            onChange={(next) => onChange({ ...values, [key]: next })}
          />
          <RemoveButton label={`Remove ${key}`} onClick={() => onChange(without(values, key))} />
        </div>
      ))}
      <select aria-label="Add a setting" onChange={(event) => add(event.currentTarget)}>
        <option value="">Add a setting…</option>
        {known
          .filter(({ key }) => !(key in values))
          .map(({ key, label }) => (
            <option key={key} value={key}>
              {label}
            </option>
          ))}
      </select>
    </>
  );
}

function initialValue({ type }: Setting): unknown {
  return Array.isArray(type) ? type[0] : type === "boolean" ? true : "";
}

interface ControlProps {
  name: string;
  setting: Setting | undefined;
  value: string;
  onChange: (value: unknown) => void;
}

function Control({ name, setting, value, onChange }: ControlProps) {
  if (!setting) return <TextField label={name} help="Kept as it is." disabled value={value} onChange={onChange} />;
  const { label, type } = setting;
  const help = (
    <>
      <code>{name}</code> · {setting.help}
    </>
  );
  const field = { label, help, value, onChange };
  if (Array.isArray(type)) return <SelectField {...field} options={[...new Set([...type, value])]} />;
  if (type === "boolean") {
    return (
      <SelectField {...field} options={{ true: "Yes", false: "No" }} onChange={(next) => onChange(next === "true")} />
    );
  }
  if (type === "json") return <TextField {...field} code required />;
  return <TextField {...field} type={type} required={type === "number"} />;
}
