export function without<T>(values: Record<string, T>, ...keys: string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(values).filter(([key]) => !keys.includes(key)));
}
