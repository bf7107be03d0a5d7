// A matrix as curves. The chart library gets each number's share of the whole range, since it
// cannot divide an axis whose ends are huge, tiny or nearly equal.
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { type Matrix, mergeRanks, type Series } from "./matrix";
import { listTicks, spellExactly } from "./numbers";
import { isFinite, offsetOf, shareOf, type Statistics, unitOf } from "./statistics";
import { colour, theme, useSize } from "./widgets";

const MAX_CURVES = 10;
/** Further curves have the same colours, and are dashed. Red is kept for what is not finite. */
const COLOURS = ["stopped", "hit", "running", "lost", "shade1", "shade3"];
const WHOLE_STEPS = Array.from(
  { length: 36 },
  (_, n) => (1 + (n % 3) ** 2) * 10 ** Math.floor(n / 3),
);
const TICK_PITCH = 40;
const NEAR_ZERO = 0.01; // As a share of the axis.
const DIGIT_WIDTH = 7.5;
const MARK = 4; // Half its width.
const MAX_LISTED = 4;

interface Props {
  matrix: Matrix;
  statistics: Statistics;
}

/** Numbers in a row that are all NaN, or the same infinity. */
interface Gap {
  label: string;
  value: number;
  first: number;
  last: number;
}

function findGaps(series: Series[]): Gap[] {
  const gaps: Gap[] = [];
  for (const { label, numbers } of series) {
    let open: Gap | undefined;
    for (let index = 0; index < numbers.length; index++) {
      const value = Number(numbers[index]);
      if (Number.isFinite(value)) open = undefined;
      else if (open && Object.is(open.value, value)) open.last = index;
      else gaps.push((open = { label, value, first: index, last: index }));
    }
  }
  return gaps;
}

function describeGaps(matrix: Matrix, gaps: Gap[]): string {
  const listed = gaps.slice(0, MAX_LISTED).map(({ label, value, first, last }) => {
    const where = [...new Set([first, last])].map(matrix.label).join(" to ");
    return `${value} at ${matrix.along} ${where}${matrix.along === "rank" ? "" : ` of ${label}`}`;
  });
  return [
    ...listed,
    ...(gaps.length > MAX_LISTED ? [`${gaps.length - MAX_LISTED} more`] : []),
  ].join("; ");
}

// A band over the whole height, under a cross for NaN or with an arrow towards the infinity.
function drawGaps(plot: uPlot, gaps: Gap[]): void {
  const { ctx: context, bbox, data } = plot;
  const size = MARK * devicePixelRatio;
  const place = (index: number): number =>
    Math.round(plot.valToPos(data[0][index] ?? 0, "x", true));
  const [bands, marks, drawn] = [new Path2D(), new Path2D(), new Set<string>()];
  for (const { value, first, last } of gaps) {
    const [left, right] = [
      Math.max(place(first), bbox.left),
      Math.min(place(last), bbox.left + bbox.width),
    ];
    if (left > right || drawn.size === drawn.add(`${value} ${left} ${right}`).size) continue;
    bands.rect(left - size / 2, bbox.top, right - left + size, bbox.height);
    const y = value < 0 ? bbox.top + bbox.height - size : bbox.top + size;
    for (const x of [left, right]) {
      for (const side of [-size, size]) {
        const tip = value < 0 ? size : -size;
        marks.moveTo(Number.isNaN(value) ? x - side : x, y + tip);
        marks.lineTo(x + side, y - tip);
      }
    }
  }
  context.save();
  context.setLineDash([]);
  context.strokeStyle = context.fillStyle = colour("fault");
  context.lineWidth = 2 * devicePixelRatio;
  context.stroke(marks);
  context.globalAlpha = 0.12;
  context.fill(bands);
  context.restore();
}

// A number between two gaps is on no line.
function listLonePoints(plot: uPlot, series: number, areAllShown: boolean): number[] | null {
  const shares = plot.data[series] ?? [];
  const has = (index: number): boolean => typeof shares[index] === "number";
  const lone = [];
  for (let index = 0; !areAllShown && index < shares.length; index++)
    if (has(index) && !has(index - 1) && !has(index + 1)) lone.push(index);
  return lone.length > 0 ? lone : null;
}

/** Returns the shares and the labels of round numbers between two shares. */
function divide(
  { matrix, statistics }: Props,
  from: number,
  to: number,
  count: number,
): [number, string][] {
  const { min, max, origin } = statistics;
  if (!(max > min)) return min === max ? [[0, matrix.text(min)]] : [];
  const unit = unitOf(statistics);
  const [low, high] = [offsetOf(min, origin) / unit, offsetOf(max, origin) / unit];
  const offsetAt = (share: number): number =>
    (share <= 0 ? low : share >= 1 ? high : low + share * (high - low)) * unit;
  const [bottom, top] = [offsetAt(from), offsetAt(to)];
  // Numbers that all but reach 0 get its tick, which then lies in the plot's margin.
  const snap = (end: number, other: number): number =>
    !origin && end / other > 0 && end / other < NEAR_ZERO ? 0 : end;
  return listTicks(snap(bottom, top), snap(top, bottom), count)
    .filter((tick) => !origin || Number.isInteger(tick))
    .map((tick) => [
      (tick / unit - low) / (high - low),
      spellExactly(origin ? origin + BigInt(tick) : tick + 0),
    ]);
}

function makeAxes(props: Props, sign: number, frame: HTMLElement): uPlot.Axis[] {
  const lines = { stroke: colour("line"), width: 1 };
  const axis = { stroke: colour("faint"), grid: lines, ticks: lines };
  let ticks: [number, string][] = [];
  const splits = (plot: uPlot, _: number, from: number, to: number): number[] => {
    ticks = divide(props, from, to, Math.max(Math.round(plot.height / TICK_PITCH), 2));
    const labels = ticks.map(([, label]) => label).join(", ");
    frame.setAttribute("aria-label", `Plot, with ticks at ${labels}`);
    return ticks.map(([share]) => share);
  };
  return [
    {
      ...axis,
      size: 30,
      space: 70,
      incrs: WHOLE_STEPS,
      values: (_, own) => own.map((tick) => sign * tick),
    },
    {
      ...axis,
      splits,
      values: () => ticks.map(([, label]) => label),
      size: () => 24 + DIGIT_WIDTH * Math.max(1, ...ticks.map(([, label]) => label.length)),
    },
  ];
}

function padRange(_: uPlot, low: number | null, high: number | null): uPlot.Range.MinMax {
  const margin = Math.max((high ?? 0) - (low ?? 0), 1e-9) / 16;
  return [(low ?? 0) - margin, (high ?? 0) + margin];
}

function draw(
  frame: HTMLElement,
  props: Props,
  curves: Series[],
  gaps: Gap[],
  point: (index?: number) => void,
): uPlot {
  const { matrix, statistics } = props;
  const share = shareOf(statistics);
  // The library needs a rising axis, and a slice may run backwards.
  const sign = matrix.length > 1 && matrix.label(1) < matrix.label(0) ? -1 : 1;
  const along = Array.from({ length: matrix.length }, (_, index) => sign * matrix.label(index));
  const shares = curves.map(({ numbers }) =>
    along.map((_, index) => (isFinite(numbers[index] ?? NaN) ? share(numbers[index] ?? 0) : null)),
  );
  const lines = curves.map(({ label }, index) => ({
    label,
    stroke: colour(COLOURS[index % COLOURS.length] ?? ""),
    dash: index < COLOURS.length ? [] : [6, 4],
    width: 1.5,
    points: { fill: colour(COLOURS[index % COLOURS.length] ?? ""), filter: listLonePoints },
  }));
  const x: uPlot.Scale =
    along.length > 1
      ? { time: false }
      : { time: false, range: [matrix.label(0) - 0.5, matrix.label(0) + 0.5] };
  const fit = (plot: uPlot): void => {
    const legend = frame.querySelector(".u-legend")?.clientHeight ?? 0;
    plot.setSize({ width: frame.clientWidth, height: Math.max(frame.clientHeight - legend, 60) });
  };
  return new uPlot(
    {
      width: frame.clientWidth,
      height: frame.clientHeight,
      scales: { x, y: { range: padRange } },
      axes: makeAxes(props, sign, frame),
      series: [{}, ...lines],
      legend: { live: false },
      hooks: {
        ready: [(own) => queueMicrotask(() => fit(own))],
        draw: [(own) => drawGaps(own, gaps)],
        setCursor: [({ cursor }) => point(cursor.idx ?? undefined)],
      },
    },
    [along, ...shares],
    frame,
  );
}

export function Plot(props: Props): JSX.Element {
  const { matrix } = props;
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [pointed, setPointed] = useState<number>();
  const [distinct, gaps] = useMemo(() => {
    const merged = mergeRanks(matrix.series);
    return [merged, findGaps(merged)] as const;
  }, [matrix]);
  const curves = distinct.slice(0, MAX_CURVES);
  useEffect(() => {
    if (!frame.current || width === 0) return;
    const plot = draw(frame.current, props, curves, gaps, setPointed);
    return () => plot.destroy();
  }, [matrix, width, height, theme()]);
  return (
    <>
      <div class="chart">
        <div class="plot" role="img" ref={frame} />
        {pointed !== undefined && pointed < matrix.length && (
          <div class={pointed < matrix.length / 2 ? "readout right" : "readout"}>
            <b>
              {matrix.along} {matrix.label(pointed)}
            </b>
            {curves.map(({ label, numbers }) => (
              <div>
                {label}: {matrix.text(numbers[pointed]) || "none"}
              </div>
            ))}
          </div>
        )}
      </div>
      {gaps.length > 0 && (
        <p class="caption gaps error">Marked in red: {describeGaps(matrix, gaps)}.</p>
      )}
      {distinct.length > MAX_CURVES && (
        <p class="caption faint">
          These are the first {MAX_CURVES} of {distinct.length} curves; the heat map has all.
        </p>
      )}
    </>
  );
}
