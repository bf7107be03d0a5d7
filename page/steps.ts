// Resumes the ranks in focus. What the user asks for during a step waits until that has ended.
import { groupsOf, hasInFocus, hasStopped } from "./groups";
import type { ResumeVerb } from "./messages";
import { parseRanks } from "./rankSets";
import { attempt, halt, session, until, update } from "./session";

// Once some ranks have stopped, the others are waited for this long. After `continue` they may well
// run on for good.
const STEP_PATIENCE_MS = 10_000;
const CONTINUE_PATIENCE_MS = 1500;

const isStep = (verb: ResumeVerb): boolean => !verb.endsWith("continue");

const nameRanks = (app = "", ranks: number[]): string[] => ranks.map((rank) => `${app} ${rank}`);

function listRunning(): string[] {
  return groupsOf(session.state).flatMap(({ app, status, members }) =>
    status === "running" ? nameRanks(app, members) : [],
  );
}

/** Returns the ranks of which the log says, after its entry `number`, that they cannot go on. */
function listBlocked(number: number): string[] {
  const { prompt } = session.logs;
  return prompt
    .slice(prompt.findLastIndex((entry) => entry.number <= number) + 1)
    .flatMap(({ type, app, ranks }) =>
      type === "BlockedWait" || type === "Deadlock" ? nameRanks(app, parseRanks(ranks)) : [],
    );
}

/** Tests whether a rank in focus has failed or was halted, which the user must see first. */
function hasSurprise(): boolean {
  const { apps, focus } = session.state;
  return apps.some(({ name, states }) => {
    const focused = focus && new Set(parseRanks(focus[name]));
    return states.some(
      (answer) =>
        answer.state === "stopped" &&
        (answer.is_fault || answer.is_halt) &&
        (!focused || parseRanks(answer.ranks).some((rank) => focused.has(rank))),
    );
  });
}

/** Resumes the ranks, and waits for their next stop. Returns whether a further step may follow. */
async function resumeAndWait(verb: ResumeVerb): Promise<boolean> {
  const others = listRunning();
  const number = session.logs.prompt.at(-1)?.number ?? 0;
  const focus = JSON.stringify(session.state.focus);
  const failure = await attempt("resume", { verb });
  if (failure) update({ failure });
  const { resumes } = session.state;
  const isOvertaken = (): boolean =>
    session.link !== "up" ||
    session.state.resumes !== resumes ||
    JSON.stringify(session.state.focus) !== focus;
  await until(
    () => isOvertaken() || hasStopped(session.state) || !hasInFocus(session.state, "running"),
  );
  await until(
    () => {
      const excused = new Set([...others, ...listBlocked(number)]);
      return isOvertaken() || listRunning().every((rank) => excused.has(rank));
    },
    isStep(verb) ? STEP_PATIENCE_MS : CONTINUE_PATIENCE_MS,
  );
  return !failure && !isOvertaken() && !hasSurprise();
}

async function work(): Promise<void> {
  for (let [verb] = session.queued; verb; [verb] = session.queued) {
    update({ resumed: verb, queued: session.queued.slice(1) });
    if (!(await resumeAndWait(verb)) || !hasStopped(session.state)) break;
  }
  const hint = session.queued.length > 0 ? `Not run: ${session.queued.join(", ")}` : session.hint;
  update({ resumed: undefined, queued: [], hint });
}

/** Tests whether the buttons that resume are of use. */
export function canResume(): boolean {
  const { link, busy, resumed, state } = session;
  if (state.apps.every((app) => app.is_cores)) return false;
  return link === "up" && ((!!resumed && isStep(resumed)) || (hasStopped(state) && !busy));
}

export function canHalt(): boolean {
  const { link, busy, state } = session;
  return link === "up" && (hasInFocus(state, "running") || busy !== undefined);
}

/** A key that `isHeld` steps as fast as the ranks do, and leaves nothing to run after it is let go. */
export function resume(verb: ResumeVerb, isHeld = false): void {
  const { link, resumed, queued, state } = session;
  if (link !== "up" || (isHeld && resumed)) return;
  if (!resumed && !hasStopped(state))
    return update({ hint: `Not run: ${verb}. No rank in focus is stopped.` });
  update({ queued: [...queued, verb], failure: "", hint: "" });
  if (!resumed) void work();
}

export function cancelQueued(): void {
  if (session.queued.length > 0) update({ queued: [] });
}

export function haltAndCancel(): void {
  cancelQueued();
  if (canHalt()) halt();
}
