// One application's ranks as cells. It is a canvas, since there may be tens of thousands.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Group, groupsOf, paintOf } from "./groups";
import type { AppSummary } from "./messages";
import { formatRanks, parseRanks } from "./rankSets";
import { session } from "./session";
import { colour, focusOn, theme, useSize } from "./widgets";

const MAX_HEIGHT = 230;
const MAX_PITCH = 36;
const LABELLED_PITCH = 24;
const CELL_PITCH = 6;
const DIMMED = 0.45;

interface Layout {
  columns: number;
  pitch: number;
  height: number;
}

// A power of two of columns shows the patterns that nodes and strides make.
function layOut(size: number, width: number): Layout {
  let columns = 8;
  while (Math.ceil(size / columns) * Math.min(width / columns, MAX_PITCH) > MAX_HEIGHT)
    columns *= 2;
  const pitch = Math.min(
    Math.floor((width * devicePixelRatio) / columns) / devicePixelRatio || width / columns,
    MAX_PITCH,
  );
  return { columns, pitch, height: Math.ceil(size / columns) * pitch };
}

function paintCells(
  context: CanvasRenderingContext2D,
  groups: Group[],
  { columns, pitch }: Layout,
  lit?: Set<number>,
): void {
  const side = pitch - (pitch > 12 ? 3 : 1);
  context.font = "600 12px system-ui, sans-serif";
  context.textAlign = "center";
  context.textBaseline = "middle";
  for (const group of groups) {
    const [fill, ink] = [colour(paintOf(group)), colour("card")];
    for (const rank of group.members) {
      const [x, y] = [(rank % columns) * pitch, Math.floor(rank / columns) * pitch];
      // A rank out of focus is hollow, so that its colour and its number keep their contrast.
      const isLit = !lit || lit.has(rank);
      const inset = isLit ? 0 : 0.5;
      context.fillStyle = context.strokeStyle = fill;
      context.beginPath();
      context.roundRect(x + inset, y + inset, side - 2 * inset, side - 2 * inset, side / 6);
      if (isLit) context.fill();
      else context.stroke();
      context.fillStyle = isLit ? ink : fill;
      if (pitch >= LABELLED_PITCH) context.fillText(String(rank), x + side / 2, y + side / 2 + 1);
    }
  }
}

// A pixel for each rank, enlarged, takes a fraction of the time of as many rectangles.
function paintPixels(
  context: CanvasRenderingContext2D,
  groups: Group[],
  { columns, pitch, height }: Layout,
  lit?: Set<number>,
): void {
  const image = new ImageData(columns, Math.round(height / pitch));
  const pixels = new DataView(image.data.buffer);
  const fills: Record<string, number> = {};
  for (const group of groups) {
    const fill = (fills[paintOf(group)] ??= parseInt(colour(paintOf(group)).slice(1), 16) * 256);
    for (const rank of group.members)
      pixels.setUint32(4 * rank, fill + 255 * (!lit || lit.has(rank) ? 1 : DIMMED));
  }
  const small = new OffscreenCanvas(image.width, image.height);
  small.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(small, 0, 0, columns * pitch, height);
}

function paint(
  canvas: HTMLCanvasElement,
  app: AppSummary,
  layout: Layout,
  lit?: Set<number>,
): void {
  const context = canvas.getContext("2d");
  if (!context || !(layout.height > 0)) return;
  const groups = groupsOf(session.state).filter((group) => group.app === app.name);
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  (layout.pitch < CELL_PITCH ? paintPixels : paintCells)(context, groups, layout, lit);
}

export function Grid({ app }: { app: AppSummary }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width } = useSize(frame);
  const [drag, setDrag] = useState<[number, number]>();
  const layout = layOut(app.size, width);
  const { focus } = session.state;

  function rankAt({ offsetX, offsetY }: PointerEvent): number {
    const column = Math.min(Math.max(Math.floor(offsetX / layout.pitch), 0), layout.columns - 1);
    return Math.min(
      Math.max(Math.floor(offsetY / layout.pitch), 0) * layout.columns + column,
      app.size - 1,
    );
  }

  function dragged(): number[] {
    return drag ? parseRanks(`${Math.min(...drag)}-${Math.max(...drag)}`) : [];
  }

  function onPointerDown(event: PointerEvent): void {
    canvas.current?.setPointerCapture(event.pointerId);
    setDrag([rankAt(event), rankAt(event)]);
  }

  function onPointerMove(event: PointerEvent): void {
    const rank = rankAt(event);
    const group = groupsOf(session.state).find(
      (own) => own.app === app.name && own.members.includes(rank),
    );
    canvas.current?.setAttribute("title", `Rank ${rank}: ${group?.title ?? "not attached"}`);
    if (drag && drag[1] !== rank) setDrag([drag[0], rank]);
  }

  function onPointerUp(event: PointerEvent): void {
    const kept =
      event.shiftKey || event.ctrlKey || event.metaKey ? parseRanks(focus?.[app.name]) : [];
    if (drag) focusOn(app.name, formatRanks(kept.concat(dragged())));
    setDrag(undefined);
  }

  useLayoutEffect(() => {
    const lit = drag ? new Set(dragged()) : focus && new Set(parseRanks(focus[app.name]));
    if (canvas.current) paint(canvas.current, app, layout, lit);
  }, [session.state, width, drag, theme()]);

  return (
    <div ref={frame}>
      <canvas
        ref={canvas}
        aria-label={`Ranks of ${app.name}`}
        width={width * devicePixelRatio}
        height={layout.height * devicePixelRatio}
        style={{ width, height: layout.height }}
        {...{ onPointerDown, onPointerMove, onPointerUp }}
      />
    </div>
  );
}
