// The statistics of a matrix, right for numbers of any size and however near to each other.
import type { Matrix } from "./matrix";
import type { Value } from "./numbers";

export interface Statistics {
  count: number;
  nan: number;
  infinite: number;
  /** These are of the finite numbers. */
  min: Value;
  max: Value;
  mean: number;
  deviation: number;
  /** Is taken off integers that a double cannot tell apart. Otherwise 0. */
  origin: bigint;
}

export const isFinite = (value: Value): boolean =>
  typeof value === "bigint" || Number.isFinite(value);

export function offsetOf(value: Value, origin: bigint): number {
  return typeof value === "bigint" ? Number(value - origin) : value - Number(origin);
}

/** Returns a power of two by which the offsets can be divided, so that no sum overflows. */
export function unitOf({ min, max, origin }: Pick<Statistics, "min" | "max" | "origin">): number {
  const largest = Math.max(Math.abs(offsetOf(min, origin)), Math.abs(offsetOf(max, origin)));
  return largest > 0 ? 2 ** Math.min(Math.floor(Math.log2(largest)), 1023) : 1;
}

/** Returns what gives a finite number's place between the least and the greatest, from 0 to 1. */
export function shareOf(statistics: Statistics): (value: Value) => number {
  const { min, max, origin } = statistics;
  const unit = unitOf(statistics);
  const [low, high] = [offsetOf(min, origin) / unit, offsetOf(max, origin) / unit];
  return (value) => (high > low ? (offsetOf(value, origin) / unit - low) / (high - low) : 0);
}

function forEach({ series }: Matrix, visit: (value: Value) => void): void {
  for (const { numbers } of series) {
    for (let index = 0; index < numbers.length; index++) visit(numbers[index] ?? NaN);
  }
}

// Neumaier's summation, which keeps what each addition rounds away.
function sum(matrix: Matrix, term: (value: Value) => number): number {
  let [total, lost] = [0, 0];
  forEach(matrix, (value) => {
    const next = isFinite(value) ? term(value) : 0;
    const rounded = total + next;
    lost += Math.abs(total) >= Math.abs(next) ? total - rounded + next : next - rounded + total;
    total = rounded;
  });
  return total + lost;
}

export function measure(matrix: Matrix): Statistics {
  const found = { count: 0, nan: 0, infinite: 0, min: Infinity as Value, max: -Infinity as Value };
  forEach(matrix, (value) => {
    found.count++;
    if (!isFinite(value)) found[Number.isNaN(value) ? "nan" : "infinite"]++;
    else {
      if (value < found.min) found.min = value;
      if (value > found.max) found.max = value;
    }
  });
  const { count, nan, infinite, min, max } = found;
  const isHuge = min > Number.MAX_SAFE_INTEGER || max < Number.MIN_SAFE_INTEGER;
  const origin = isHuge && typeof min === "bigint" ? min : 0n;
  const [unit, finite] = [unitOf({ min, max, origin }), count - nan - infinite];
  const scaled = (value: Value): number => offsetOf(value, origin) / unit;
  const mean = min === max ? scaled(min) : sum(matrix, scaled) / finite;
  // The mean is itself rounded, which matters if the numbers differ only in their last digits.
  const bias = sum(matrix, (value) => scaled(value) - mean) / finite;
  const variance = sum(matrix, (value) => (scaled(value) - mean - bias) ** 2) / finite;
  const deviation = Math.sqrt(variance) * unit;
  return { ...found, origin, mean: Number(origin) + mean * unit, deviation };
}
