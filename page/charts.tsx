// A matrix as curves, and as a heat map.
import { interpolateViridis, schemeTableau10 } from "d3-scale-chromatic";
import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { type Matrix, mergeRanks, type Statistics } from "./matrix";
import { colour, theme, useSize } from "./widgets";

const MAX_CURVES = 10;
const LEGEND_HEIGHT = 56;
const MAX_PIXELS = 2048; // Along each side of a heat map.
const SHADES = Array.from({ length: 256 }, (_, shade) => interpolateViridis(shade / 255));
const NOT_FINITE = "#ff3b30";

export function brief(value: number): string {
  return String(Number(value.toPrecision(6)));
}

export function Plot({ matrix }: { matrix: Matrix }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const distinct = useMemo(() => mergeRanks(matrix.series), [matrix]);
  useEffect(() => {
    if (!frame.current || width === 0) return;
    const series = distinct.slice(0, MAX_CURVES);
    const along = Array.from({ length: matrix.length }, (_, index) => matrix.label(index));
    const curves = series.map(({ numbers }) =>
      along.map((_, index) =>
        Number.isFinite(Number(numbers[index])) ? Number(numbers[index]) : null,
      ),
    );
    const lines = { stroke: colour("line"), width: 1 };
    const axis = { stroke: colour("faint"), grid: lines, ticks: lines };
    const plot = new uPlot(
      {
        width,
        height: height - LEGEND_HEIGHT,
        scales: { x: { time: false } },
        axes: [
          {
            ...axis,
            values: (_, ticks) => ticks.map((tick) => (Number.isInteger(tick) ? tick : "")),
          },
          { ...axis, size: 72, values: (_, ticks) => ticks.map(brief) },
        ],
        series: [
          { label: matrix.along },
          ...series.map(({ label }, index) => ({
            label,
            stroke: schemeTableau10[index],
            width: 1.5,
            value: (_: uPlot, value: number | null) => (value === null ? "" : brief(value)),
          })),
        ],
      },
      [along, ...curves],
      frame.current,
    );
    return () => plot.destroy();
  }, [matrix, width, height, theme()]);
  return (
    <>
      <div class="plot" ref={frame} />
      {distinct.length > MAX_CURVES && (
        <p class="tools faint">
          These are the first {MAX_CURVES} of {distinct.length} curves; the heat map has all.
        </p>
      )}
    </>
  );
}

// A pixel that stands for several numbers shows the greatest, or that one is not finite.
function paint(
  canvas: HTMLCanvasElement,
  { series, length }: Matrix,
  { min, max }: Statistics,
): void {
  const [width, height] = [Math.min(length, MAX_PIXELS), Math.min(series.length, MAX_PIXELS)];
  const shades = new Int16Array(width * height).fill(-1);
  series.forEach(({ numbers }, row) => {
    for (let index = 0; index < numbers.length; index++) {
      const value = Number(numbers[index]);
      const at =
        Math.floor((row * height) / series.length) * width + Math.floor((index * width) / length);
      const share = max > min ? (value / 2 - min / 2) / (max / 2 - min / 2) : 0;
      shades[at] = Math.max(
        shades[at] ?? 0,
        Number.isFinite(value) ? share * (SHADES.length - 1) : SHADES.length,
      );
    }
  });
  const palette = [...SHADES, NOT_FINITE].map((shade) => parseInt(`${shade.slice(1)}ff`, 16));
  const pixels = new DataView(new ArrayBuffer(4 * shades.length));
  shades.forEach((shade, at) => pixels.setUint32(4 * at, palette[shade] ?? 0));
  Object.assign(canvas, { width, height });
  if (shades.length > 0)
    canvas
      .getContext("2d")
      ?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
}

export function HeatMap({
  matrix,
  statistics,
}: {
  matrix: Matrix;
  statistics: Statistics;
}): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [pointed, setPointed] = useState("");
  const { series, length } = matrix;
  useEffect(() => {
    if (canvas.current) paint(canvas.current, matrix, statistics);
  }, [matrix]);

  function onPointerMove({
    offsetX,
    offsetY,
    currentTarget,
  }: JSX.TargetedPointerEvent<HTMLCanvasElement>): void {
    const row = series[Math.floor((offsetY / currentTarget.clientHeight) * series.length)];
    const index = Math.floor((offsetX / currentTarget.clientWidth) * length);
    setPointed(
      row
        ? `${row.label}, ${matrix.along} ${matrix.label(index)}: ${matrix.text(row.numbers[index])}`
        : "",
    );
  }

  const labelled = series.length <= 16 ? series : [series[0], series.at(-1)];
  return (
    <div class="heat">
      <div class={labelled === series ? "rows all" : "rows"}>
        {labelled.map((row) => (
          <span>{row?.label}</span>
        ))}
      </div>
      <canvas
        ref={canvas}
        aria-label="Heat map"
        onPointerMove={onPointerMove}
        onPointerLeave={() => setPointed("")}
      />
      <div class="columns">
        <span>{matrix.label(0)}</span>
        <span>{pointed || matrix.along}</span>
        <span>{matrix.label(length - 1)}</span>
      </div>
      <div class="scale">
        {brief(statistics.min)}{" "}
        <i style={{ background: `linear-gradient(90deg, ${SHADES.join()})` }} />{" "}
        {brief(statistics.max)}
        {statistics.nan + statistics.infinite > 0 && (
          <>
            <i class="odd" style={{ background: NOT_FINITE }} /> not finite
          </>
        )}
      </div>
    </div>
  );
}
