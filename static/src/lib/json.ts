// JSON whose 64-bit integers keep every digit. A JavaScript number has room for 53 bits.

declare global {
  interface JSON {
    rawJSON(text: string): unknown;
  }
}

/** An integer that a number would round. It prints and is sent exactly, and in arithmetic it is the nearest number. */
export class LongInteger {
  constructor(private readonly value: bigint) {}

  toString(): string {
    return this.value.toString();
  }
  toJSON(): unknown {
    return JSON.rawJSON(this.toString());
  }
  valueOf(): number {
    return Number(this.value);
  }
}

const integer = /^-?\d+$/;

/** A number as someone typed it. */
export function parseNumber(text: string): number | LongInteger {
  const long = integer.test(text) && !Number.isSafeInteger(Number(text));
  return long ? new LongInteger(BigInt(text)) : Number(text);
}

export function parseJson(text: string): unknown {
  // A reviver makes parsing several times slower, and an integer of fewer digits is always exact.
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && context?.source !== undefined ? parseNumber(context.source) : value,
  );
}

/** Whether the node can keep every integer in a value as it is. It would round a larger one to a double. */
export function fits64Bits(value: unknown): boolean {
  if (value instanceof LongInteger) return BigInt.asIntN(64, BigInt(value.toString())).toString() === value.toString();
  return typeof value !== "object" || value === null || Object.values(value).every(fits64Bits);
}
