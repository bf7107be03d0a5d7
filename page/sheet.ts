// A matrix as the rows and columns of a table, on the page or in a file.
import { csvFormatRows } from "d3-dsv";
import type { Matrix } from "./matrix";

export interface Sheet {
  rows: number;
  columns: number;
  /** Says what the rows' labels are. */
  corner: string;
  rowLabel(row: number): string;
  columnLabel(column: number): string;
  text(row: number, column: number): string;
}

export function toSheet(matrix: Matrix): Sheet {
  const { series, length, isUpright, along } = matrix;
  const name = (index: number): string => series[index]?.label ?? "";
  const subscript = (index: number): string =>
    index < length ? `${along === "offset" ? "+" : ""}${matrix.label(index)}` : "";
  const text = (one: number, index: number): string => matrix.text(series[one]?.numbers[index]);
  return isUpright
    ? {
        rows: length,
        columns: series.length,
        corner: along === "index" ? "" : along,
        rowLabel: subscript,
        columnLabel: name,
        text: (row, column) => text(column, row),
      }
    : {
        rows: series.length,
        columns: length,
        corner: "",
        rowLabel: name,
        columnLabel: subscript,
        text,
      };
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
