// The source, which follows the ranks in focus.
import type { EditorView } from "@codemirror/view";
import type { ComponentChild, JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { createEditor, type Mark, reveal, showMarks } from "./editor";
import { groupsOf, hasStopped } from "./groups";
import { outline } from "./languages";
import type { WebBreakpoint } from "./messages";
import { attempt, request, session, update } from "./session";
import { useRequest } from "./useRequest";
import { Value } from "./Variables";
import { basename, Empty, Field, GroupBadge } from "./widgets";

const MAX_BADGES = 2; // On one line.

/** Returns the classes of the dot that stands for a breakpoint. */
export function dotOf({ kind, disabled, placed }: WebBreakpoint): string {
  const logs = kind === "trace" || kind === "dprintf";
  return `${logs ? "trace" : ""} ${disabled ? "disabled" : placed ? "" : "pending"}`;
}

/** Returns the line of the file at `path` on which the breakpoint is, or is wanted; or 0. */
export function lineOf({ file, line = 0 }: WebBreakpoint, path: string): number {
  return file && (path === file || path.endsWith(`/${file}`)) ? line : 0;
}

function listMarks(file: string): Mark[] {
  const marks: Mark[] = session.state.breakpoints.map((breakpoint) => ({
    line: lineOf(breakpoint, file),
    dot: dotOf(breakpoint),
    below: breakpoint.advice,
  }));
  const counts = new Map<number, number>();
  for (const group of groupsOf(session.state)) {
    const { line = 0, status, inFocus } = group;
    const count = group.file === file ? (counts.get(line) ?? 0) + 1 : 0;
    if (count > 0) counts.set(line, count);
    if (count > 0 && count <= MAX_BADGES + 1) {
      marks.push({
        line,
        tint: inFocus ? status : "",
        beside: count > MAX_BADGES ? "…" : <GroupBadge group={group} />,
      });
    }
  }
  return marks;
}

// A rank sends the text of its line only if the file is no newer than its program.
function mayBeStale(file: string): boolean {
  return session.state.apps.some(({ states }) =>
    states.some((answer) => {
      const place = answer.type === "StateChange" ? answer.body.stop?.place : undefined;
      return place?.file === file && place.source === undefined;
    }),
  );
}

async function hover(expression: string): Promise<ComponentChild> {
  const reply = hasStopped(session.state)
    ? await request("variables", { watches: [expression] }).catch(() => undefined)
    : undefined;
  const variable = reply?.watches[0];
  return (
    variable &&
    !variable.error && (
      <>
        <b>{expression}</b> <Value variable={variable} />
      </>
    )
  );
}

function Editor({
  file,
  text,
  children,
}: {
  file: string;
  text: string;
  children: ComponentChild;
}): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<EditorView>();
  const [asked, setAsked] = useState(0);
  const [refusal, setRefusal] = useState<Mark>({ line: 0 });
  const headings = useMemo(() => (view ? outline(file, view.state) : []), [view]);

  function add(line: number, details: { condition?: string; traced?: string } = {}): void {
    setAsked(0);
    void attempt("add_breakpoint", { file, line, ...details }).then((below) =>
      setRefusal({ line, below }),
    );
  }

  function toggle(line: number): void {
    const own = session.state.breakpoints.filter((breakpoint) => lineOf(breakpoint, file) === line);
    if (own.length === 0) return add(line);
    setAsked(0);
    void Promise.all(own.map(({ number }) => attempt("delete_breakpoint", { number }))).then(
      (errors) => setRefusal({ line, below: errors.filter(Boolean).join("\n") }),
    );
  }

  useLayoutEffect(() => {
    const click = (line: number, wantsForm: boolean): void =>
      wantsForm ? setAsked(line) : toggle(line);
    const editor = parent.current
      ? createEditor(parent.current, file, text, { click, hover })
      : undefined;
    setView(editor);
    return () => editor?.destroy();
  }, [text]);
  useLayoutEffect(
    () => view && showMarks(view, [...listMarks(file), refusal]),
    [view, session.state, refusal],
  );
  useEffect(() => {
    if (view && session.place?.file === file) reveal(view, session.place.line);
  }, [view, session.place]);

  return (
    <>
      <div class="tools">
        {children}
        <span class="faint">Click a number for a breakpoint; with Shift, for more.</span>
      </div>
      {mayBeStale(file) && (
        <span class="below">
          This file may have changed since the program was built, so its lines may have moved.
        </span>
      )}
      {asked > 0 && (
        <div class="tools">
          At line {asked}:
          <Field hint="Break if" enter={(condition) => add(asked, { condition })} />
          <Field hint="Trace these values" enter={(traced) => add(asked, { traced })} />
          <button onClick={() => setAsked(0)}>Cancel</button>
        </div>
      )}
      <div class="source">
        <div class="editor" ref={parent} />
        <nav aria-label="Functions">
          {headings.map(({ name, line }) => (
            <button class="row" title={name} onClick={() => update({ place: { file, line } })}>
              <span class="function">{name}</span>
            </button>
          ))}
        </nav>
      </div>
    </>
  );
}

function Files(): JSX.Element {
  const [opened, setOpened] = useState(0);
  const listed = useRequest("files", {}, [opened, session.state.apps.length]).data?.files ?? [];
  const file = session.place?.file ?? "";
  const files = [...new Set([file, ...listed])].sort((a, b) =>
    basename(a).localeCompare(basename(b)),
  );
  const counts = new Map<string, number>();
  for (const path of files) counts.set(basename(path), (counts.get(basename(path)) ?? 0) + 1);
  return (
    <select
      aria-label="File"
      title={file}
      value={file}
      onFocus={() => setOpened(opened + 1)}
      onChange={({ currentTarget }) => update({ place: { file: currentTarget.value, line: 1 } })}
    >
      {files.map((path) => (
        <option key={path} value={path}>
          {counts.get(basename(path)) === 1 ? basename(path) : `${basename(path)} (${path})`}
        </option>
      ))}
    </select>
  );
}

/** Moves the source view whenever the most interesting group of ranks in focus is at a new place. */
export function useFollowing(): void {
  const { file, line = 1 } =
    groupsOf(session.state).find((group) => group.inFocus && group.file) ?? {};
  useEffect(() => {
    if (file) update({ place: { file, line } });
  }, [file, line]);
}

export function Source(): JSX.Element {
  const file = session.place?.file;
  const { data, error } = useRequest("source", file ? { file } : undefined);
  return data ? (
    <Editor key={data.file} {...data}>
      <Files />
    </Editor>
  ) : (
    <>
      <div class="tools">
        <Files />
      </div>
      <Empty>
        {error ??
          (file ? "Reading…" : "No rank in focus is on a line. Choose a file, or build with -g.")}
      </Empty>
    </>
  );
}
