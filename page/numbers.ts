// Numbers as text. None loses its exponent, and none that is cut looks whole.

const USUAL_DIGITS = 6;
const ALL_DIGITS = 17;
const TICK_STEPS = [1, 2, 5, 10];

export type Value = number | bigint;

/** With the fewest digits that give the same double back, or with `isFloat` the same float. */
export function spellExactly(value: Value, isFloat = false): string {
  if (typeof value === "bigint" || !Number.isFinite(value)) return String(value);
  if (Object.is(value, -0)) return "-0";
  let shortest = value;
  for (let digits = 1; isFloat && digits <= 9; digits++) {
    shortest = Number(value.toPrecision(digits));
    if (Math.fround(shortest) === value) break;
  }
  // Beyond that, JavaScript would write zeros for digits that it does not know.
  return Math.abs(shortest) >= 1e15 ? shortest.toExponential() : String(shortest);
}

/** Rounds to six digits, and more if `spread` is so small against `value` that they would hide it. */
export function spellRounded(value: number, spread = Math.abs(value)): string {
  const hidden = value ? Math.floor(Math.log10(Math.abs(value) / spread)) : 0;
  const digits = Math.min(USUAL_DIGITS + Math.max(hidden, 0), ALL_DIGITS);
  return spellExactly(Number(value.toPrecision(digits)));
}

/** Cuts the end off a fraction to fit into `length`, if it can: "3.17507…e-17". */
export function abbreviate(text: string, length: number): string {
  const [, whole, fraction = "", exponent = ""] = /^(-?\d+\.0*\d)(\d+)(e.*)?$/.exec(text) ?? [];
  if (!whole || text.length <= length) return text;
  const kept = Math.max(length - whole.length - exponent.length - 1, 0);
  return kept + 1 < fraction.length ? `${whole}${fraction.slice(0, kept)}…${exponent}` : text;
}

/** Returns about `count` round numbers from `low` to `high`, which all differ. */
export function listTicks(low: number, high: number, count: number): number[] {
  const rough = high / count - low / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * (TICK_STEPS.find((factor) => factor * power >= rough) ?? 10);
  const magnitude = Math.log10(Math.max(Math.abs(low), Math.abs(high))) - Math.log10(power);
  const digits = Math.min(Math.max(Math.floor(magnitude) + 2, 1), ALL_DIGITS) || ALL_DIGITS;
  const ticks = Array.from({ length: count + 1 }, (_, index) =>
    Number(((Math.ceil(low / step) + index) * step).toPrecision(digits)),
  );
  const inside = new Set(ticks.filter((tick) => tick >= low && tick <= high));
  return [...(inside.size > 1 ? inside : new Set([low, high]))];
}
