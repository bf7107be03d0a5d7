// A matrix as a heat map.
import { interpolateViridis } from "d3-scale-chromatic";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Matrix } from "./matrix";
import { isFinite, shareOf, type Statistics } from "./statistics";
import { useSize } from "./widgets";

const SHADES = Array.from({ length: 256 }, (_, shade) => interpolateViridis(shade / 255));
const NOT_FINITE = "#ff3b30";
const LABEL_HEIGHT = 17;

interface Props {
  matrix: Matrix;
  statistics: Statistics;
}

// A pixel that stands for several numbers shows the greatest, or that one is not finite. The canvas
// has no more pixels than the screen, which would drop some of them.
function paint(
  canvas: HTMLCanvasElement,
  { matrix, statistics }: Props,
  width: number,
  height: number,
): void {
  const { series, length } = matrix;
  const share = shareOf(statistics);
  const shades = new Int16Array(width * height).fill(-1);
  series.forEach(({ numbers }, row) => {
    const start = Math.floor((row * height) / series.length) * width;
    for (let index = 0; index < numbers.length; index++) {
      const value = numbers[index] ?? NaN;
      const at = start + Math.floor((index * width) / length);
      const shade = isFinite(value) ? share(value) * (SHADES.length - 1) : SHADES.length;
      shades[at] = Math.max(shades[at] ?? 0, shade);
    }
  });
  const palette = [...SHADES, NOT_FINITE].map((shade) => parseInt(`${shade.slice(1)}ff`, 16));
  const pixels = new DataView(new ArrayBuffer(4 * shades.length));
  shades.forEach((shade, at) => pixels.setUint32(4 * at, palette[shade] ?? 0));
  Object.assign(canvas, { width, height });
  canvas
    .getContext("2d")
    ?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
}

export function HeatMap(props: Props): JSX.Element {
  const { matrix, statistics } = props;
  const { series, length } = matrix;
  const canvas = useRef<HTMLCanvasElement>(null);
  const room = useSize(canvas);
  const [width, height] = [Math.min(length, room.width), Math.min(series.length, room.height)];
  const [pointed, setPointed] = useState("");
  useEffect(() => {
    if (canvas.current && width * height > 0) paint(canvas.current, props, width, height);
  }, [matrix, width, height]);

  function onPointerMove({ offsetX, offsetY }: PointerEvent): void {
    const row = series[Math.floor((offsetY / room.height) * series.length)];
    const index = Math.floor((offsetX / room.width) * length);
    const text = matrix.text(row?.numbers[index]);
    setPointed(text && `${row?.label}, ${matrix.along} ${matrix.label(index)}: ${text}`);
  }

  const labelled =
    series.length <= Math.max(room.height / LABEL_HEIGHT, 2) ? series : [series[0], series.at(-1)];
  const odd = statistics.nan + statistics.infinite;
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
        <span>
          {pointed ||
            (width * height < length * series.length
              ? `${matrix.along}; each pixel shows the greatest of its numbers`
              : matrix.along)}
        </span>
        <span>{matrix.label(length - 1)}</span>
      </div>
      <div class="scale">
        {odd < statistics.count && (
          <>
            {matrix.text(statistics.min)}{" "}
            <i style={{ background: `linear-gradient(90deg, ${SHADES.join()})` }} />{" "}
            {matrix.text(statistics.max)}
          </>
        )}
        {odd > 0 && (
          <>
            <i class="odd" style={{ background: NOT_FINITE }} /> not finite
          </>
        )}
      </div>
    </div>
  );
}
