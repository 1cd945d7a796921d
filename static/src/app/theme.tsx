import { Store, useStore } from "../lib/store";
import { OptionList } from "../ui/fields";

const storageKey = "warren-theme";
const theme = new Store("system");

export function restoreTheme(): void {
  theme.watch((name) => (document.documentElement.dataset.theme = name));
  try {
    theme.set(localStorage.getItem(storageKey) ?? "system");
    theme.watch((name) => localStorage.setItem(storageKey, name));
  } catch {
    // Where the browser forbids storage, the choice lasts as long as the page.
  }
}

export function ThemePicker() {
  return (
    <select aria-label="Theme" value={useStore(theme)} onChange={(event) => theme.set(event.currentTarget.value)}>
      <OptionList options={{ system: "Auto", light: "Light", dark: "Dark" }} />
    </select>
  );
}
