// Says what the page lacks of an array.
import type { LeftOutReason, WebArray } from "./messages";
import { shorten } from "./rankSets";
import { session } from "./session";

const MAX_REASONS = 4;

const REASONS: Record<LeftOutReason, string> = {
  running: "running",
  gone: "ended or out of reach",
  "other-app": "of another run",
  "too-many": "too many at once, so narrow the focus",
  "own-rows": "the array has rows of its own, so focus on one rank",
  "other-type": "of another type, ",
  failed: "",
};

export function nameRanks(ranks: string, app?: string): string {
  const whose = app && session.state.apps.length > 1 ? ` of $${app}` : "";
  return `${/^\d+$/.test(ranks) ? "rank" : "ranks"} ${shorten(ranks, 40)}${whose}`;
}

const spellCount = (count: number): string => count.toLocaleString("en");

function countNumbers({ arrays }: WebArray, key: "shown" | "count"): number {
  return arrays.reduce(
    (sum, { axes }) => sum + axes.reduce((product, axis) => product * axis[key], 1),
    0,
  );
}

/** Returns a sentence for each way in which it is less than what the ranks in focus have. */
export function listLimits(data: WebArray): string[] {
  const [shown, count] = [countNumbers(data, "shown"), countNumbers(data, "count")];
  const more = data.left_out.length - MAX_REASONS;
  return [
    ...data.left_out
      .slice(0, MAX_REASONS)
      .map(({ app, ranks, reason, detail = "" }) =>
        `Without ${nameRanks(ranks, app)}: ${REASONS[reason]}${detail}`.replace(/\.?$/, "."),
      ),
    more > 0 ? `Without other ranks, for ${more} more reasons.` : "",
    shown < count
      ? `Only the first ${spellCount(shown)} of ${spellCount(count)} numbers; a slice shows others.`
      : "",
    data.arrays.some(({ bytes }) => bytes > 8) ? "The numbers are rounded to doubles." : "",
  ].filter(Boolean);
}
