// The breakpoints on a line of the source: how they look, what a click does, and their form.
import type { JSX } from "preact";
import type { Mark } from "./editor";
import type { WebBreakpoint } from "./messages";
import { attempt, session } from "./session";
import { Badges, Field } from "./widgets";

const logs = ({ kind }: WebBreakpoint): boolean => kind === "trace" || kind === "dprintf";

/** Returns the classes of the dot that stands for a breakpoint. */
export function dotOf(breakpoint: WebBreakpoint): string {
  const { disabled, placed, condition, ranks, threads } = breakpoint;
  const looks = [
    logs(breakpoint) ? "trace" : "stop",
    disabled ? "disabled" : !placed && "pending",
    condition && "conditional",
    (ranks || threads) && "partial",
  ];
  return looks.filter(Boolean).join(" ");
}

/** Returns the line of the file at `path` on which the breakpoint is, or is wanted; or 0. */
function lineOf({ file, line = 0 }: WebBreakpoint, path: string): number {
  return file && (path === file || path.endsWith(`/${file}`)) ? line : 0;
}

/** Those that were set at `line` and have moved on to the next one with code are among them. */
function listAt(file: string, line: number): WebBreakpoint[] {
  return session.state.breakpoints.filter(
    (breakpoint) =>
      lineOf(breakpoint, file) > 0 && [breakpoint.line, breakpoint.asked_line].includes(line),
  );
}

/** Returns what sets it apart from a plain breakpoint, or "". */
function describe(breakpoint: WebBreakpoint): string {
  const { kind, traced, threads, condition, is_temporary, has_commands, disabled } = breakpoint;
  const words = [
    disabled && "disabled",
    is_temporary && "once",
    kind === "dprintf" && "dprintf",
    kind === "trace" && `trace ${traced ?? ""}`,
    threads && `thread ${threads}`,
    condition && `if ${condition}`,
    has_commands && "with commands",
  ];
  return words.filter(Boolean).join(" ");
}

// A line has room for one dot, which is that of the breakpoint that stops the most.
function weigh(breakpoint: WebBreakpoint): number {
  const { disabled, placed, in_focus, condition, ranks } = breakpoint;
  const virtues = [!disabled, placed, !logs(breakpoint), in_focus, !condition, !ranks];
  return virtues.reduce((weight: number, virtue) => 2 * weight + (virtue ? 1 : 0), 0);
}

export function markBreakpoints(file: string): Mark[] {
  const byLine = new Map<number, WebBreakpoint[]>();
  for (const breakpoint of session.state.breakpoints) {
    const line = lineOf(breakpoint, file);
    if (line > 0) byLine.set(line, [...(byLine.get(line) ?? []), breakpoint]);
  }
  return [...byLine].map(([line, own]) => {
    const [first] = own.toSorted((a, b) => weigh(b) - weigh(a));
    const isPlain = own.length === 1 && !own.some((one) => one.ranks || describe(one));
    return {
      line,
      dot: first && dotOf(first),
      details:
        !isPlain &&
        own.map((breakpoint) => (
          <span class="detail">
            <span class={`dot ${dotOf(breakpoint)}`} />
            <span>{describe(breakpoint) || "break"}</span>
            <Badges ranks={breakpoint.ranks} />
          </span>
        )),
      below: [...new Set(own.flatMap(({ advice }) => advice ?? []))].join("\n"),
    };
  });
}

function remove({ number }: WebBreakpoint): Promise<string> {
  return attempt("delete_breakpoint", { number, only_in_focus: true });
}

/**
 * Gives the ranks in focus a breakpoint at `line`, or takes theirs away. Returns the errors or "";
 * or undefined if they have several there, and the user must choose.
 */
export async function toggleBreakpoint(file: string, line: number): Promise<string | undefined> {
  const [only, another] = listAt(file, line).filter(({ in_focus }) => in_focus);
  if (another) return undefined;
  return only ? remove(only) : attempt("add_breakpoint", { file, line });
}

interface FormProps {
  file: string;
  line: number;
  /** Is given the errors of a change, or "". */
  done: (failure: string) => void;
}

const HINTS = { stop: "Break if", trace: "Trace these values" };

/** Has a field for each breakpoint that the ranks in focus have there, and for each kind they lack. */
export function BreakpointForm({ file, line, done }: FormProps): JSX.Element {
  const own = listAt(file, line).filter(({ in_focus }) => in_focus);
  const close = (): void => done("");

  function edit(breakpoint: WebBreakpoint, text: string): void {
    const { number, kind } = breakpoint;
    const isEmptied = kind === "trace" && !text && breakpoint.traced;
    void (isEmptied ? remove(breakpoint) : attempt("edit_breakpoint", { number, text })).then(done);
  }

  function add(details: { condition: string } | { traced: string }): void {
    void attempt("add_breakpoint", { file, line, ...details }).then(done);
  }

  return (
    <div
      class="line-form"
      role="group"
      aria-label={`Breakpoints at line ${line}`}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      <div class="tools">
        <b>At line {line}</b>
        <span class="faint">Enter sets, and Escape closes.</span>
        <button onClick={close}>Close</button>
      </div>
      {own.map((breakpoint, index) => {
        const { number, kind, traced = "", condition = "", ranks, in_focus } = breakpoint;
        const text = kind === "trace" ? traced + (condition && ` if ${condition}`) : condition;
        const hint = kind === "trace" ? HINTS.trace : kind === "dprintf" ? "Print if" : HINTS.stop;
        return (
          <div key={number} class="tools">
            <span class={`dot ${dotOf(breakpoint)}`} />
            <span>{hint}</span>
            <Field
              hint={hint}
              initial={text}
              takesKeyboard={index === 0}
              enter={(typed) => (typed === text ? close() : edit(breakpoint, typed.trim()))}
            />
            {(ranks || session.state.focus) && <Badges ranks={in_focus} />}
            <button onClick={() => void remove(breakpoint).then(done)}>Delete {number}</button>
          </div>
        );
      })}
      {(["stop", "trace"] as const).map(
        (kind) =>
          !own.some((breakpoint) => breakpoint.kind === (kind === "stop" ? "break" : kind)) && (
            <div key={kind} class="tools">
              <span class={`dot ${kind} disabled`} />
              <span>{HINTS[kind]}</span>
              <Field
                hint={HINTS[kind]}
                initial=""
                takesKeyboard={kind === "stop" && own.length === 0}
                enter={(text) => add(kind === "stop" ? { condition: text } : { traced: text })}
              />
              <Badges ranks={session.state.focus} />
            </div>
          ),
      )}
    </div>
  );
}
