// The prompt, the job's output and the trace log.
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Entry } from "./messages";
import { parseRanks } from "./rankSets";
import { act, attempt, halt, request, session, update } from "./session";
import { cancelQueued } from "./steps";
import { Empty, Field, Line, useSize } from "./widgets";

const PAGE = 100;

/** Returns the lines of `entries`. If the job was started again, a heading comes before each run. */
function drawEntries(entries: Entry[], hasRuns: boolean): JSX.Element[] {
  const { apps } = session.state;
  const repeated = apps.filter(({ run = 1 }) => hasRuns && run > 1);
  const shown = new Map<string, number>();
  const lines: JSX.Element[] = [];
  function beginRun(app = "", run = 0): void {
    if (run === shown.get(app) || !repeated.some(({ name }) => name === app)) return;
    shown.set(app, run);
    lines.push(
      <h3 key={`${app} ${run}`} class="run">
        Run {run}
        {apps.length > 1 && ` of $${app}`}
      </h3>,
    );
  }
  for (const entry of entries) {
    beginRun(entry.app, entry.run);
    lines.push(
      entry.is_command ? (
        <pre key={entry.number} class="command">
          {entry.text}
        </pre>
      ) : (
        <Line key={entry.number} {...entry} />
      ),
    );
  }
  if (entries.length > 0) for (const { name, run } of repeated) beginRun(name, run);
  return lines;
}

// A log stays at its end unless the user has scrolled away.
function Log({
  entries,
  empty,
  hasRuns = false,
}: {
  entries: Entry[];
  empty: string;
  hasRuns?: boolean;
}): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const [count, setCount] = useState(PAGE);
  const runs = session.state.apps.map(({ run }) => run).join();
  const lines = useMemo(() => drawEntries(entries.slice(-count), hasRuns), [entries, count, runs]);
  useLayoutEffect(() => {
    if (follows.current) frame.current?.scrollTo(0, frame.current.scrollHeight);
  }, [lines, useSize(frame).height]);
  return (
    <div
      class="body"
      role="log"
      ref={frame}
      onScroll={({ currentTarget: own }) =>
        (follows.current = own.scrollHeight - own.scrollTop < own.clientHeight + 30)
      }
    >
      {entries.length === 0 && <Empty>{empty}</Empty>}
      {entries.length > count && (
        <button onClick={() => setCount(4 * count)}>Show earlier lines</button>
      )}
      {lines}
    </div>
  );
}

function commonPrefix(words: string[]): string {
  return words.reduce((common, word) => {
    while (!word.startsWith(common)) common = common.slice(0, -1);
    return common;
  });
}

export function Prompt(): JSX.Element {
  const back = useRef(0);
  const [completions, setCompletions] = useState<string[]>([]);

  async function complete(input: HTMLInputElement): Promise<void> {
    const line = input.value;
    const { words } = await request("completions", { line }).catch(() => ({ words: [] }));
    if (words.length > 0 && input.value === line) {
      input.value =
        line.slice(0, line.lastIndexOf(" ") + 1) +
        commonPrefix(words) +
        (words.length === 1 ? " " : "");
    }
    setCompletions(words.length > 1 ? words : []);
  }

  function onKeyDown(event: JSX.TargetedKeyboardEvent<HTMLInputElement>): void {
    const input = event.currentTarget;
    const past = session.logs.prompt.flatMap(({ is_command, text }) => (is_command ? [text] : []));
    if (event.key === "Enter" && input.value.trim()) {
      update({ failure: "" });
      void attempt("run", { line: input.value });
      [input.value, back.current] = ["", 0];
      setCompletions([]);
    } else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      back.current = Math.min(
        Math.max(back.current + (event.key === "ArrowUp" ? 1 : -1), 0),
        past.length,
      );
      input.value = past[past.length - back.current] ?? "";
    } else if (event.key === "Tab" && input.value) {
      void complete(input);
    } else if (event.key === "c" && event.ctrlKey && input.selectionStart === input.selectionEnd) {
      // Also if nothing runs, since that drops a block that is being typed.
      cancelQueued();
      halt();
    } else if (event.key === "Escape") {
      input.blur();
    } else {
      return;
    }
    event.preventDefault();
  }

  return (
    <>
      <Log entries={session.logs.prompt} empty="" />
      {completions.length > 0 && (
        <pre class="tools faint">{completions.slice(0, 40).join("  ")}</pre>
      )}
      <div class="tools foot prompt">
        <input
          aria-label="Command"
          placeholder="A command, as at Rankle's prompt; help lists them"
          spellcheck={false}
          onKeyDown={onKeyDown}
        />
      </div>
    </>
  );
}

// A line that names no rank is the launcher's, or may come from any rank, so it is always shown.
function useInFocus(entries: Entry[]): Entry[] {
  const { focus } = session.state;
  return useMemo(() => {
    const sets = new Map(
      Object.entries(focus ?? {}).map(([app, ranks]) => [app, new Set(parseRanks(ranks))]),
    );
    return focus
      ? entries.filter(
          ({ app = "", ranks }) =>
            !ranks || parseRanks(ranks).some((rank) => sets.get(app)?.has(rank)),
        )
      : entries;
  }, [entries, JSON.stringify(focus)]);
}

export function Output(): JSX.Element {
  const { apps, focus } = session.state;
  const app = apps.find(({ name, takes_input }) => takes_input && (!focus || name in focus));
  const empty = apps.some(({ launch }) => launch)
    ? "The ranks in focus have printed nothing."
    : "A job that Rankle has not launched prints where it did before.";
  return (
    <>
      <Log entries={useInFocus(session.logs.output)} empty={empty} hasRuns />
      <div class="tools foot">
        <Field
          hint="A line of input"
          disabled={!app}
          enter={(line) => app && act("input", { app: app.name, line })}
        />
        <button disabled={!app} onClick={() => app && act("input", { app: app.name })}>
          End input
        </button>
      </div>
    </>
  );
}

export function Trace(): JSX.Element {
  return (
    <Log
      entries={useInFocus(session.logs.trace)}
      empty="No tracepoint has been passed by the ranks in focus."
      hasRuns
    />
  );
}
