import type { Bind } from "../../lib/use_draft";
import { SelectField, TextField } from "../../ui/fields";

/** Named as the API names them. What is empty matches everything. */
export const noFilter = { routing_key: "", reason: "", header: "", header_value: "" };

export type MessageFilter = typeof noFilter;

export function conditionsOf(filter: MessageFilter): Record<string, string> {
  const meant = { ...filter, header_value: filter.header && filter.header_value };
  return Object.fromEntries(Object.entries(meant).filter(([, value]) => value !== ""));
}

const reasons = {
  "": "Any or none",
  rejected: "Rejected",
  expired: "Expired",
  maxlen: "Queue overflowed",
  delivery_limit: "Delivery limit",
};

export function FilterFields({ bind }: { bind: Bind<MessageFilter> }) {
  return (
    <details>
      <summary>Only some messages</summary>
      <div class="stack tight">
        <div class="columns narrow">
          <TextField label="With routing key" code {...bind("routing_key")} />
          <SelectField label="Dead-letter reason" options={reasons} {...bind("reason")} />
        </div>
        <div class="columns narrow">
          <TextField label="With header" code {...bind("header")} />
          <TextField
            label="Whose value is"
            code
            placeholder="Anything"
            disabled={bind("header").value === ""}
            {...bind("header_value")}
          />
        </div>
      </div>
    </details>
  );
}
