// The ranks that are in one state at one place.
import type { Answer, SessionSummary } from "./messages";
import { formatRanks, parseRanks } from "./rankSets";

/** The ranks' state, with stops at a breakpoint and failures told apart. */
export type Status = NonNullable<Answer["state"]> | "hit" | "fault";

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

function statusOf(answer: Answer): Status {
  if (answer.is_fault) return "fault";
  const stop = answer.type === "StateChange" ? answer.body.stop : undefined;
  return stop?.breakpoint ? "hit" : (answer.state ?? "lost");
}

function findGroups(state: SessionSummary): Group[] {
  const groups = new Map<string, Group>();
  for (const { name: app, states } of state.apps) {
    for (const answer of states) {
      const { file, line, title = "" } = answer;
      const key = `${app} ${answer.state} ${file} ${title}`;
      let group = groups.get(key);
      if (!group) {
        group = {
          app,
          status: statusOf(answer),
          shade: 0,
          title,
          file,
          line,
          members: [],
          ranks: answer.ranks ?? "",
          inFocus: true,
        };
        groups.set(key, group);
      } else {
        group.ranks = "";
      }
      for (const rank of parseRanks(answer.ranks)) group.members.push(rank);
    }
  }
  const focus = new Map(
    Object.entries(state.focus ?? {}).map(([app, ranks]) => [app, new Set(parseRanks(ranks))]),
  );
  for (const group of groups.values()) {
    group.ranks ||= formatRanks(group.members);
    group.inFocus = !state.focus || group.members.some((rank) => focus.get(group.app)?.has(rank));
  }
  const sorted = [...groups.values()].sort(
    (a, b) =>
      STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) ||
      a.members.length - b.members.length,
  );
  sorted
    .filter(({ status }) => status === "stopped")
    .reverse()
    .forEach((group, index) => (group.shade = index % SHADES));
  return sorted;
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
