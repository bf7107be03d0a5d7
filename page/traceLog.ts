// The trace log. Ranks pass a tracepoint at their own pace, so one hit can arrive in pieces.
import type { Entry } from "./protocol";
import { formatRanks, parseRanks } from "./rankSets";

const keyOf = ({ app, text }: Entry): string => `${app} ${text}`;

/** Returns `log` with `news`, in which equal lines of different ranks are one. */
export function extendTraceLog(log: Entry[], news: Entry[]): Entry[] {
  const merged = [...log];
  const latest = new Map(log.map((entry, index) => [keyOf(entry), index]));
  for (const entry of news) {
    const index = latest.get(keyOf(entry)) ?? merged.length;
    const earlier = merged[index];
    const ranks = earlier ? parseRanks(earlier.ranks).concat(parseRanks(entry.ranks)) : [];
    // A rank that is in both has been started again.
    if (earlier && new Set(ranks).size === ranks.length) {
      merged[index] = { ...earlier, ranks: formatRanks(ranks) };
    } else {
      latest.set(keyOf(entry), merged.push(entry) - 1);
    }
  }
  return merged;
}
