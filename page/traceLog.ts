// The trace log. Ranks pass a tracepoint at their own pace, so one hit can arrive in pieces.
import type { Entry } from "./messages";
import { formatRanks, parseRanks } from "./rankSets";

const keyOf = ({ app, run, body }: Entry): string => JSON.stringify([app, run, body]);

/** Returns `log` followed by `entries`, with equal hits of different ranks merged. */
export function extendTraceLog(log: Entry[], entries: Entry[]): Entry[] {
  const merged = [...log];
  const latest = new Map(log.map((entry, index) => [keyOf(entry), index]));
  for (const entry of entries) {
    const index = latest.get(keyOf(entry)) ?? merged.length;
    const earlier = merged[index];
    const ranks = earlier ? parseRanks(earlier.ranks).concat(parseRanks(entry.ranks)) : [];
    // If a rank is in both entries, this is another hit.
    if (earlier && new Set(ranks).size === ranks.length) {
      merged[index] = { ...earlier, ranks: formatRanks(ranks) };
    } else {
      latest.set(keyOf(entry), merged.push(entry) - 1);
    }
  }
  return merged;
}
