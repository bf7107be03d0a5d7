// Sets of ranks, as the server writes them.
import type { Selection } from "./messages";

export function parseRanks(text = ""): number[] {
  // Where all ranks differ, this is asked for each of them.
  if (text && !text.includes("-") && !text.includes(",")) return [Number(text)];
  const ranks: number[] = [];
  for (const item of text ? text.split(",") : []) {
    const [first = 0, last = first, step = 1] = item.includes("-")
      ? item.split(/[-:]/).map(Number)
      : [Number(item)];
    for (let rank = first; rank <= last; rank += step) ranks.push(rank);
  }
  return ranks;
}

export function formatRanks(ranks: Iterable<number>): string {
  const runs: [number, number][] = [];
  for (const rank of Uint32Array.from(ranks).sort()) {
    const run = runs.at(-1);
    if (run && rank <= run[1] + 1) run[1] = rank;
    else runs.push([rank, rank]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

export function shorten(ranks: string, length = 14): string {
  return ranks.length <= length ? ranks : `${ranks.slice(0, ranks.lastIndexOf(",", length))},…`;
}

/** Returns "$a{0-3},$b{1}". */
export function spell(selection: Selection): string {
  return Object.entries(selection)
    .map(([app, ranks]) => `$${app}{${ranks}}`)
    .join(",");
}
