// Numbers in a table, of which only what is in view is drawn.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { abbreviate } from "./numbers";
import type { Sheet } from "./sheet";
import { useSize } from "./widgets";

const ROW = 22;
const PADDING = 13; // Of a cell, with its border.
const RULER = 100; // Its width in characters.
/** To fit in more columns, a number is cut down to this many characters, but no further. */
const MIN_LENGTH = 13;
// Browsers make no element much larger, so a larger table scrolls faster.
const MAX_EXTENT = 8_000_000;

function listVisible(count: number, step: number, room: number, scrolled: number): number[] {
  const fitting = Math.max(Math.floor(room / step), 1);
  const range = Math.min(count * step, MAX_EXTENT) - room;
  const first = range > 0 ? Math.round(Math.min(scrolled / range, 1) * (count - fitting)) : 0;
  return Array.from(
    { length: Math.min(fitting + 1, count - first) },
    (_, offset) => first + offset,
  );
}

const longestOf = (texts: string[]): number => Math.max(0, ...texts.map(({ length }) => length));

interface Props {
  sheet: Sheet;
  /** Its numbers stand beside those of `sheet`, and those that differ are marked. */
  other?: Sheet;
  hasAllDigits: boolean;
}

export function Table({ sheet, other, hasAllDigits }: Props): JSX.Element {
  const [frame, ruler] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const { width, height } = useSize(frame);
  const character = useSize(ruler).width / RULER;
  const [scroll, setScroll] = useState({ top: 0, left: 0 });
  // The columns grow to the longest text that has been in view, so that scrolling keeps them still.
  const [seen, setSeen] = useState({ sheet, hasAllDigits, length: 0 });
  const length = seen.sheet === sheet && seen.hasAllDigits === hasAllDigits ? seen.length : 0;

  const sheets = other ? [sheet, other] : [sheet];
  const allRows = Math.max(...sheets.map((own) => own.rows));
  const allColumns = Math.max(...sheets.map((own) => own.columns));
  const rowLabel = (row: number): string =>
    [...new Set(sheets.map((own) => own.rowLabel(row)))].filter(Boolean).join(" | ");
  const widthOf = (characters: number): number => Math.ceil(characters * character) + PADDING;
  const rows = listVisible(allRows, ROW, height - ROW, scroll.top);
  const margin = widthOf(longestOf([sheet.corner, ...[0, allRows - 1, ...rows].map(rowLabel)]));
  const step = sheets.length * widthOf(Math.max(length, 3));
  const columns = listVisible(allColumns, step, width - margin, scroll.left);
  const fitting = Math.floor((Math.floor((width - margin) / allColumns) - PADDING) / character);
  const room = hasAllDigits ? Infinity : Math.max(fitting, MIN_LENGTH);

  const heads = columns.flatMap((column) => sheets.map((own) => own.columnLabel(column)));
  const cells = rows.map((row) =>
    columns.flatMap((column) => {
      const texts = sheets.map((own) => own.text(row, column));
      const differs = texts.some((text) => text !== texts[0]);
      return texts.map((text) => ({ text, shown: abbreviate(text, room), differs }));
    }),
  );
  const longest = Math.max(
    longestOf(heads),
    ...cells.map((line) => longestOf(line.map(({ shown }) => shown))),
  );
  useLayoutEffect(() => setSeen({ sheet, hasAllDigits, length: 0 }), [width, character]);
  useLayoutEffect(() => {
    if (longest > length) setSeen({ sheet, hasAllDigits, length: longest });
  });

  return (
    <div
      class="table"
      ref={frame}
      onScroll={({ currentTarget }) =>
        setScroll({ top: currentTarget.scrollTop, left: currentTarget.scrollLeft })
      }
    >
      <div class="ruler" ref={ruler} />
      <div
        style={{
          height: Math.min(allRows * ROW, MAX_EXTENT) + ROW,
          width: Math.min(allColumns * step, MAX_EXTENT) + margin,
        }}
      >
        <div class="window" style={{ width, height }}>
          <table class={other && "pairs"} style={{ width: margin + columns.length * step }}>
            <tr>
              <th style={{ width: margin }}>{sheet.corner}</th>
              {heads.map((head) => (
                <th>{head}</th>
              ))}
            </tr>
            {rows.map((row, index) => (
              <tr>
                <th>{rowLabel(row)}</th>
                {cells[index]?.map(({ text, shown, differs }) => (
                  <td
                    class={differs ? "differs" : /N|I/.test(text) ? "error" : ""}
                    title={shown === text ? undefined : text}
                  >
                    {shown}
                  </td>
                ))}
              </tr>
            ))}
          </table>
        </div>
      </div>
    </div>
  );
}
