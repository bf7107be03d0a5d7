// An array as rows of numbers. Those are the ranks, unless it has several axes itself.
import { csvFormatRows } from "d3-dsv";
import type { WebLocalArray } from "./messages";
import { formatRanks, shorten } from "./rankSets";

type Numbers = ArrayLike<number | bigint>;

export interface Series {
  label: string;
  /** If it is all that this rank has. */
  rank?: number;
  /** The subscript of the first number. */
  lower: number;
  numbers: Numbers;
}

export interface Matrix {
  series: Series[];
  /** Of the longest series. */
  length: number;
  /** What the numbers of a series are told apart by. */
  along: "index" | "rank";
  /** In a table, the series are the columns. */
  isUpright: boolean;
  label(index: number): number;
  text(value: number | bigint | undefined): string;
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
  const { lower = 0, shown = 1 } = local.axes.at(-1) ?? {};
  const outer = local.axes.slice(0, -1).reverse();
  if (outer.length === 0)
    return [{ label: `rank ${local.rank}`, rank: local.rank, lower, numbers: all }];
  return Array.from({ length: shown && all.length / shown }, (_, row) => {
    let rest = row;
    const subscripts = outer.map((axis) => {
      const subscript = axis.lower + (rest % axis.shown);
      rest = Math.floor(rest / axis.shown);
      return subscript;
    });
    const label = local.fortran
      ? `(:,${subscripts.join()})`
      : `[${subscripts.reverse().join("][")}]`;
    return { label, lower, numbers: all.subarray(row * shown, (row + 1) * shown) };
  });
}

// With the fewest digits that give the same float back.
function formatFloat(value: number): string {
  let digits = 1;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits++;
  return String(Number(value.toPrecision(digits)));
}

export function toMatrix(arrays: WebLocalArray[]): Matrix {
  const [first] = arrays;
  const isScalar = first?.axes.length === 0;
  const isFloat = first?.kind === "real" && first.bytes === 4;
  const own = arrays.flatMap(split);
  const series = isScalar
    ? [{ label: "value", lower: 0, numbers: own.map(({ numbers }) => numbers[0] ?? NaN) }]
    : own;
  // Ranks may have bounds of their own; then only offsets are true of all.
  const lower = series.every((other) => other.lower === series[0]?.lower)
    ? (series[0]?.lower ?? 0)
    : 0;
  return {
    series: series.map((one) =>
      one.lower === lower
        ? one
        : { ...one, rank: undefined, label: `${one.label} from ${one.lower}` },
    ),
    length: series.reduce((most, { numbers }) => Math.max(most, numbers.length), 0),
    along: isScalar ? "rank" : "index",
    isUpright: !first || first.fortran || first.axes.length < 2,
    label: (index) => (isScalar ? (arrays[index]?.rank ?? index) : lower + index),
    text: (value) =>
      value === undefined ? "" : isFloat ? formatFloat(Number(value)) : String(value),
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

export interface Statistics {
  count: number;
  nan: number;
  infinite: number;
  /** These are of the finite numbers. */
  min: number;
  max: number;
  mean: number;
  deviation: number;
}

export function measure({ series }: Matrix): Statistics {
  let [count, nan, infinite, min, max, mean, squares] = [0, 0, 0, Infinity, -Infinity, 0, 0];
  for (const { numbers } of series) {
    for (let index = 0; index < numbers.length; index++) {
      const value = Number(numbers[index]);
      if (Number.isNaN(value)) nan++;
      else if (!Number.isFinite(value)) infinite++;
      else {
        const step = value - mean;
        mean += step / ++count;
        squares += step * (value - mean);
        min = Math.min(min, value);
        max = Math.max(max, value);
      }
    }
  }
  return {
    count: count + nan + infinite,
    nan,
    infinite,
    min,
    max,
    mean,
    deviation: Math.sqrt(squares / count),
  };
}

/** A table's view of a matrix. */
export interface Sheet {
  rows: number;
  columns: number;
  rowLabel(row: number): string;
  columnLabel(column: number): string;
  text(row: number, column: number): string;
}

export function toSheet(matrix: Matrix): Sheet {
  const { series, length, isUpright } = matrix;
  const name = (index: number): string => series[index]?.label ?? "";
  const subscript = (index: number): string => String(matrix.label(index));
  const text = (one: number, index: number): string => matrix.text(series[one]?.numbers[index]);
  return isUpright
    ? {
        rows: length,
        columns: series.length,
        rowLabel: subscript,
        columnLabel: name,
        text: (row, column) => text(column, row),
      }
    : { rows: series.length, columns: length, rowLabel: name, columnLabel: subscript, text };
}

/** Names come from the job, and a spreadsheet would run one that looks like a formula. */
export function toCsv(title: string, sheet: Sheet): string {
  const columns = Array.from({ length: sheet.columns }, (_, column) => column);
  const head = [
    title.replace(/^\s*[=+\-@]/, "'$&"),
    ...columns.map((column) => sheet.columnLabel(column)),
  ];
  const rows = Array.from({ length: sheet.rows }, (_, row) => [
    sheet.rowLabel(row),
    ...columns.map((column) => sheet.text(row, column)),
  ]);
  return `${csvFormatRows([head, ...rows])}\n`;
}
