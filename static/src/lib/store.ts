import { useEffect, useState } from "preact/hooks";

/** A value that lives outside the component tree and that components can watch. */
export class Store<T> {
  private readonly watchers = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    if (value === this.value) return;
    this.value = value;
    for (const watcher of this.watchers) watcher(value);
  }

  watch(watcher: (value: T) => void): () => void {
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.value);
  useEffect(() => {
    setSeen(store.value);
    return store.watch(setSeen);
  }, [store]);
  return store.value;
}
