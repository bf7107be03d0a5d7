// The page's copy of the session. The server has the original, so a reload loses nothing.
import type {
  CommandResult,
  Endpoints,
  Entry,
  LineRequest,
  RanksAtLine,
  ResumeVerb,
  SessionSummary,
  Update,
} from "./messages";
import { loadFromTab, saveInTab } from "./tabStorage";
import { extendTraceLog } from "./traceLog";

const MAX_ENTRIES = 20_000;
const DROPPED = "Earlier lines are no longer kept. `set logging on` writes all lines to a file.";
export const RETRY_MS = 1000;
/** The server answers a request for updates within 20 s, even if there are none. */
const SILENCE_MS = 40_000;
const PAUSE_MS = 25;
const CHANNELS = ["prompt", "output", "trace"] as const;

const defaultNotes = {
  theme: "",
  view: "Source",
  dock: "Prompt",
  side: "Stacks",
  open: {} as Record<string, true>,
  array: "",
  arrayForm: "Plot",
  hasAllDigits: false,
  compared: "",
};
type Notes = typeof defaultNotes;

export interface Place {
  file: string;
  line: number;
}

export const session = {
  state: { epoch: -1, apps: [], breakpoints: [], sets: {}, notes: {} } as SessionSummary,
  logs: { prompt: [], output: [], trace: [] } as Record<(typeof CHANNELS)[number], Entry[]>,
  notes: defaultNotes,
  link: "connecting" as "connecting" | "up" | "down" | "over",
  busy: undefined as string | undefined,
  /** The line that the source view is to show. */
  place: undefined as Place | undefined,
  /** The ranks that were clicked on in the verdict; see place.ts. */
  marked: undefined as { app: string; lines: RanksAtLine[]; resumes?: number } | undefined,
  /** The step that is under way, and those that wait for it; see steps.ts. */
  resumed: undefined as ResumeVerb | undefined,
  queued: [] as ResumeVerb[],
  /** Why a key has done nothing, or "". */
  hint: "",
  /** Of the state. */
  version: 0,
  /** Why the command of the last button has failed, or "". */
  failure: "",
  draw: (): void => undefined,
};

const waiters = new Set<() => void>();

let isDrawDue = false;

function drawOnce(): void {
  isDrawDue = false;
  session.draw();
}

export function update(changes: Partial<typeof session>): void {
  Object.assign(session, changes);
  // Not at once, since this may have been called while the page is being drawn.
  if (!isDrawDue) queueMicrotask(drawOnce);
  isDrawDue = true;
  for (const check of waiters) check();
}

/** Waits for an update after which `isDone` holds, or for `patienceMs`. */
export function until(isDone: () => boolean, patienceMs?: number): Promise<void> {
  return new Promise((resolve) => {
    const finish = (): void => {
      waiters.delete(check);
      resolve();
    };
    const check = (): void => void (isDone() && finish());
    waiters.add(check);
    if (patienceMs) setTimeout(finish, patienceMs);
    check();
  });
}

/** The request or its response was lost on the way. */
export class LinkError extends Error {}

/** Whatever has the port now does not take this page's token. */
class TokenError extends LinkError {}

export async function request<P extends keyof Endpoints>(
  path: P,
  parameters: Endpoints[P][0],
  signal?: AbortSignal,
): Promise<Endpoints[P][1]> {
  const lose = (): never => {
    throw new LinkError("Rankle does not answer.");
  };
  const response = await fetch(path + location.search, {
    method: "POST",
    body: JSON.stringify(parameters),
    signal,
  }).catch(lose);
  if (response.status === 403) throw new TokenError(await response.text().catch(lose));
  if (!response.ok) throw new Error(await response.text().catch(lose));
  const body = (await response.json().catch(lose)) as Endpoints[P][1] & { error?: string };
  if (body.error) throw new Error(body.error);
  return body;
}

// Notes that could not be sent are sent again after the next update.
let unsent: Partial<Notes> = {};

function sendNotes(): void {
  const sent = unsent;
  unsent = {};
  if (Object.keys(sent).length > 0)
    request("notes", { changes: sent }).catch(() => (unsent = { ...sent, ...unsent }));
}

/** Changes the page's settings, which this tab keeps for a reload, and the server for a new tab. */
export function note(changes: Partial<Notes>): void {
  Object.assign(unsent, changes);
  sendNotes();
  update({ notes: { ...session.notes, ...changes } });
  saveInTab("notes", session.notes);
}

/** The endpoints that the prompt's log shows as commands. */
type Action = {
  [P in keyof Endpoints]: Endpoints[P][1] extends CommandResult ? P : never;
}[keyof Endpoints];

/** Has the server carry out an action, and waits until the page has its effect. Returns the errors, or "". */
export async function attempt<P extends Action>(
  path: P,
  parameters: Endpoints[P][0],
): Promise<string> {
  try {
    const { said, over, version } = await request(path, parameters);
    if (over) update({ link: "over" });
    await until(() => session.version >= version || session.link !== "up");
    return said.flatMap((entry) => (entry.error ? [entry.text] : [])).join("\n");
  } catch (error) {
    const name = path === "run" ? (parameters as LineRequest).line : path;
    const { message } = error as Error;
    const failure =
      error instanceof LinkError ? `\`${name}\` may not have run: ${message}` : message;
    update({ failure });
    return failure;
  }
}

/** The same, and shows its errors. */
export async function act<P extends Action>(path: P, parameters: Endpoints[P][0]): Promise<string> {
  update({ failure: "" });
  const failure = await attempt(path, parameters);
  if (failure) update({ failure });
  return failure;
}

/** Runs a command. It is only for a field in which the user types that command's own syntax. */
export function run(line: string): Promise<string> {
  return act("run", { line, is_apart: true });
}

/** Interrupts the command that runs, or else halts the ranks in focus. */
export function halt(): void {
  if (session.busy)
    request("interrupt", {}).catch((error: Error) => update({ failure: error.message }));
  else act("halt", {});
}

/** Cuts a long log. Its first entry then says so, as that from the server does. */
function keepLast(log: Entry[]): Entry[] {
  const last = log[log.length - MAX_ENTRIES - 1];
  return last ? [{ number: last.number, text: DROPPED } as Entry, ...log.slice(-MAX_ENTRIES)] : log;
}

function apply(latest: Update): void {
  for (const channel of CHANNELS) {
    const [log, more] = [session.logs[channel], latest[channel]];
    if (more.length > 0) {
      const whole = channel === "trace" ? extendTraceLog(log, more) : log.concat(more);
      session.logs[channel] = keepLast(whole);
    }
  }
  const isFirst = session.state.epoch < 0;
  update({
    state: latest.state ?? session.state,
    notes: isFirst
      ? { ...defaultNotes, ...latest.state?.notes, ...loadFromTab<Notes>("notes") }
      : session.notes,
    version: latest.version,
    busy: latest.busy,
    link: latest.over ? "over" : "up",
  });
}

const isOver = (): boolean => session.link === "over";

/** Keeps one request for updates open, until the session is over. */
export async function listen(): Promise<void> {
  for (let version = 0, number = 0; !isOver();) {
    const silence = AbortSignal.timeout(SILENCE_MS);
    const latest = await request("updates", { version, number }, silence).catch((error) => {
      if (error instanceof TokenError) update({ link: "over" });
    });
    if (isOver()) break;
    if (latest) {
      ({ version, number } = latest);
      apply(latest);
      sendNotes();
    } else {
      version = 0; // So that the next response comes at once.
      update({ link: "down", busy: undefined });
    }
    await new Promise((resolve) => setTimeout(resolve, latest ? PAUSE_MS : RETRY_MS));
  }
}
