import { useState } from "preact/hooks";

export type Bind<T> = <K extends keyof T>(key: K) => { value: T[K]; onChange: (value: T[K]) => void };

/** What a form holds, which live updates never touch. `bind("name")` gives a field its value and handler. */
export function useDraft<T extends object>(initial: T): [T, Bind<T>] {
  const [draft, setDraft] = useState(initial);
  return [
    draft,
    (key) => ({ value: draft[key], onChange: (value) => setDraft((last) => ({ ...last, [key]: value })) }),
  ];
}
