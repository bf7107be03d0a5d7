// The ranks that are in one state at one place.
import type { WebRankState, SessionSummary } from "./messages";
import { parseRanks } from "./rankSets";

/** The ranks' state, with stops at a breakpoint and failures told apart. */
export type Status = WebRankState["state"] | "hit" | "fault";

export interface Group {
  app: string;
  status: Status;
  /** Gives the "stopped" groups different colours. 0 for the largest, and for any other status. */
  shade: number;
  title: string;
  file?: string;
  line?: number;
  members: number[];
  ranks: string;
  inFocus: boolean;
}

const SHADES = 4;

/** In the order of their interest to the user. */
const STATUSES: Status[] = ["fault", "lost", "hit", "stopped", "running", "released", "ended"];

function findGroups({ apps, focus }: SessionSummary): Group[] {
  const byStatus = new Map(STATUSES.map((status) => [status, [] as Group[]]));
  for (const { name: app, states } of apps) {
    const focused = focus && new Set(parseRanks(focus[app]));
    for (const { ranks, state, file, line, title, is_fault, is_hit } of states) {
      const status = is_fault ? "fault" : is_hit ? "hit" : state;
      const members = parseRanks(ranks);
      const inFocus = !focused || members.some((rank) => focused.has(rank));
      const group: Group = { app, status, shade: 0, title, file, line, members, ranks, inFocus };
      byStatus.get(status)?.push(group);
    }
  }
  for (const groups of byStatus.values())
    groups.sort((a, b) => a.members.length - b.members.length);
  byStatus
    .get("stopped")
    ?.forEach((group, index, all) => (group.shade = (all.length - 1 - index) % SHADES));
  return ([] as Group[]).concat(...byStatus.values());
}

const known = new WeakMap<SessionSummary, Group[]>();

/** Returns the groups in the order of `STATUSES`, and among equals the smallest first. */
export function groupsOf(state: SessionSummary): Group[] {
  const groups = known.get(state) ?? findGroups(state);
  known.set(state, groups);
  return groups;
}

export function hasInFocus(state: SessionSummary, ...statuses: Status[]): boolean {
  return groupsOf(state).some((group) => group.inFocus && statuses.includes(group.status));
}

export function hasStopped(state: SessionSummary): boolean {
  return hasInFocus(state, "stopped", "hit", "fault");
}

/** Returns the name of its colour. */
export function paintOf({ status, shade }: Group): string {
  return shade ? `shade${shade}` : status;
}
