// Numbers in a table, of which only what is in view is drawn.
import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Sheet } from "./matrix";
import { useSize } from "./widgets";

const ROW = 22;
const COLUMN = 168;
const MARGIN = 72;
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

/** With `other`, shows that one's number beside each that differs. */
export function Table({ sheet, other }: { sheet: Sheet; other?: Sheet }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [scroll, setScroll] = useState({ top: 0, left: 0 });
  const step = other ? 2 * COLUMN : COLUMN;
  const [allRows, allColumns] = [
    Math.max(sheet.rows, other?.rows ?? 0),
    Math.max(sheet.columns, other?.columns ?? 0),
  ];
  const rows = listVisible(allRows, ROW, height - ROW, scroll.top);
  const columns = listVisible(allColumns, step, width - MARGIN, scroll.left);
  const sheets = other ? [sheet, other] : [sheet];
  const differs = (row: number, column: number): boolean =>
    !!other && sheet.text(row, column) !== other.text(row, column);
  return (
    <div
      class="table"
      ref={frame}
      onScroll={({ currentTarget }) =>
        setScroll({ top: currentTarget.scrollTop, left: currentTarget.scrollLeft })
      }
    >
      <div
        style={{
          height: Math.min(allRows * ROW, MAX_EXTENT) + ROW,
          width: Math.min(allColumns * step, MAX_EXTENT) + MARGIN,
        }}
      >
        <div class="window" style={{ width, height }}>
          <table style={{ width: MARGIN + columns.length * step }}>
            <tr>
              <th style={{ width: MARGIN }} />
              {columns.map((column) => sheets.map((own) => <th>{own.columnLabel(column)}</th>))}
            </tr>
            {rows.map((row) => (
              <tr>
                <th>{sheet.rowLabel(row)}</th>
                {columns.map((column) =>
                  sheets.map((own) => {
                    const text = own.text(row, column);
                    return (
                      <td
                        class={differs(row, column) ? "differs" : /N|I/.test(text) ? "error" : ""}
                      >
                        {text}
                      </td>
                    );
                  }),
                )}
              </tr>
            ))}
          </table>
        </div>
      </div>
    </div>
  );
}
