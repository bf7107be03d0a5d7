// An array as rows of numbers. Those are the ranks, unless it has several axes itself.
import type { WebLocalArray } from "./messages";
import { spellExactly, type Value } from "./numbers";
import { formatRanks, shorten } from "./rankSets";

type Numbers = ArrayLike<Value>;

export interface Series {
  label: string;
  /** If it is all that this rank has. */
  rank?: number;
  /** The subscript of the first number, and from each to the next. */
  lower: number;
  step: number;
  numbers: Numbers;
}

export interface Matrix {
  series: Series[];
  /** Of the longest series. */
  length: number;
  /** What the numbers of a series are told apart by. Offsets count from each one's own bound. */
  along: "index" | "offset" | "rank";
  /** In a table, the series are the columns. */
  isUpright: boolean;
  label(index: number): number;
  text(value: Value | undefined): string;
}

const VIEWS = {
  real: { 4: Float32Array, 8: Float64Array },
  signed: { 1: Int8Array, 2: Int16Array, 4: Int32Array, 8: BigInt64Array },
  unsigned: { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array },
} as Record<
  string,
  Record<
    number,
    new (bytes: ArrayBuffer) => Numbers & { subarray(from: number, to: number): Numbers }
  >
>;

function split(local: WebLocalArray): Series[] {
  const text = atob(local.data);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const all = new (VIEWS[local.kind]?.[local.bytes] ?? Float64Array)(bytes.buffer);
  const { lower = 0, step = 1, shown = 1 } = local.axes.at(-1) ?? {};
  const outer = local.axes.slice(0, -1).reverse();
  if (outer.length === 0)
    return [{ label: `rank ${local.rank}`, rank: local.rank, lower, step, numbers: all }];
  return Array.from({ length: shown && all.length / shown }, (_, row) => {
    let rest = row;
    const subscripts = outer.map((axis) => {
      const subscript = axis.lower + axis.step * (rest % axis.shown);
      rest = Math.floor(rest / axis.shown);
      return subscript;
    });
    const label = local.fortran
      ? `(:,${subscripts.join()})`
      : `[${subscripts.reverse().join("][")}]`;
    return { label, lower, step, numbers: all.subarray(row * shown, (row + 1) * shown) };
  });
}

export function toMatrix(arrays: WebLocalArray[]): Matrix {
  const [first] = arrays;
  const isScalar = first?.axes.length === 0;
  const isFloat = arrays.every(({ kind, bytes }) => kind === "real" && bytes === 4);
  const own = arrays.flatMap(split);
  const series = isScalar
    ? [{ label: "value", lower: 0, step: 1, numbers: own.map(({ numbers }) => numbers[0] ?? NaN) }]
    : own;
  // Ranks may have bounds of their own; then only offsets are true of all.
  const { lower = 0, step = 1 } = series.find(({ numbers }) => numbers.length > 0) ?? {};
  const areAlike = series.every(
    (one) => one.numbers.length === 0 || (one.lower === lower && one.step === step),
  );
  const withBounds = (one: Series): Series => ({
    ...one,
    rank: undefined,
    label: `${one.label} from ${one.lower}${one.step === 1 ? "" : ` by ${one.step}`}`,
  });
  return {
    series: areAlike ? series : series.map(withBounds),
    length: series.reduce((most, { numbers }) => Math.max(most, numbers.length), 0),
    along: isScalar ? "rank" : areAlike ? "index" : "offset",
    isUpright: !first || first.fortran || first.axes.length < 2,
    label: (index) =>
      isScalar ? (arrays[index]?.rank ?? index) : areAlike ? lower + step * index : index,
    text: (value) => (value === undefined ? "" : spellExactly(value, isFloat)),
  };
}

function areEqual(a: Numbers, b: Numbers): boolean {
  let index = 0;
  while (index < a.length && Object.is(a[index], b[index])) index++;
  return index === a.length && index === b.length;
}

/** Makes one series of the ranks that have the same numbers. */
export function mergeRanks(all: Series[]): Series[] {
  const merged: { series: Series; ranks: number[] }[] = [];
  for (const series of all) {
    const { rank, numbers } = series;
    const twin =
      rank === undefined
        ? undefined
        : merged.find((own) => own.ranks.length > 0 && areEqual(own.series.numbers, numbers));
    if (!twin) merged.push({ series, ranks: [] });
    if (rank !== undefined) (twin ?? merged.at(-1))?.ranks.push(rank);
  }
  return merged.map(({ series, ranks }) =>
    ranks.length > 1 ? { ...series, label: `ranks ${shorten(formatRanks(ranks))}` } : series,
  );
}
