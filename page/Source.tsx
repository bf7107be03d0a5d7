// The source, which follows the ranks in focus.
import type { EditorView } from "@codemirror/view";
import type { ComponentChild, JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { createEditor, type Mark, reveal, showMarks } from "./editor";
import { groupsOf, hasStopped } from "./groups";
import { outline } from "./languages";
import { BreakpointForm, markBreakpoints, toggleBreakpoint } from "./LineBreakpoints";
import { markedRanks } from "./place";
import { formatRanks, parseRanks } from "./rankSets";
import { note, request, session, update } from "./session";
import { useRequest } from "./useRequest";
import { Value } from "./Variables";
import { Badge, basename, Empty, focusOn, GroupBadge } from "./widgets";

const MAX_BADGES = 2; // On one line.
const FORM_MARGIN = 48; // Pixels around the line whose form is open.
const MAX_PLACES = 12; // Of the ranks from the verdict.

function markGroups(file: string): Mark[] {
  const marks: Mark[] = [];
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

// Marks the selected frames, and the ranks that were chosen in the verdict. Where such ranks have
// stopped, they have their badge already.
function markChosen(file: string): Mark[] {
  const marked = markedRanks();
  const chosen = [
    ...(marked?.lines ?? []).map((line) => ({ ...line, app: marked?.app, tint: "marked" })),
    ...session.state.apps.flatMap(({ name: app, frames = [] }) =>
      frames.map(({ ranks, file, line }) => ({ app, ranks, file, line, tint: "selected" })),
    ),
  ];
  if (chosen.length === 0) return [];
  const groups = groupsOf(session.state).filter((group) => group.file === file);
  const stops = new Set(groups.map(({ app, line }) => `${app} ${line}`));
  const badges = new Set(groups.map(({ app, line, ranks }) => `${app} ${line} ${ranks}`));
  const counts = new Map<number, number>();
  return chosen.flatMap(({ app, ranks, file: own, line = 0, tint }): Mark | Mark[] => {
    if (own !== file || (tint === "selected" && stops.has(`${app} ${line}`))) return [];
    const count = (counts.get(line) ?? 0) + 1;
    counts.set(line, count);
    if (count > MAX_BADGES) return count === MAX_BADGES + 1 ? { line, beside: "…" } : [];
    const hasBadge = badges.has(`${app} ${line} ${ranks}`);
    return { line, tint, beside: !hasBadge && <Badge {...{ app, ranks, tint }} /> };
  });
}

function MarkedRanks(): JSX.Element | null {
  const marked = markedRanks();
  if (!marked) return null;
  const { app, lines } = marked;
  const all = formatRanks(lines.flatMap(({ ranks }) => parseRanks(ranks)));
  return (
    <div class="tools marked-ranks">
      <button onClick={() => note({ view: "Verdict" })}>Back to the verdict</button>
      {lines.slice(0, MAX_PLACES).map(({ ranks, file, line }) => (
        <button title={file} onClick={() => update({ place: { file, line } })}>
          <Badge app={app} ranks={ranks} />
          <span class="place">
            {basename(file)}:{line}
          </span>
        </button>
      ))}
      <span class="faint">
        {lines.length > MAX_PLACES && `${lines.length - MAX_PLACES} more places`}
      </span>
      <button onClick={() => focusOn(app, all)}>Focus on them</button>
      <button onClick={() => update({ marked: undefined })}>Unmark</button>
    </div>
  );
}

// A rank sends the text of its line only if the file is no newer than its program.
function mayBeStale(file: string): boolean {
  return session.state.apps.some(({ states }) => {
    const here = states.filter((state) => state.file === file);
    return here.length > 0 && here.every((state) => state.lacks_source);
  });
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
  // Each opening is a new form, which takes the keyboard.
  const [form, setForm] = useState<{ line: number; key: number }>();
  const clicks = useRef(Promise.resolve());
  const [refusal, setRefusal] = useState<Mark>({ line: 0 });
  const headings = useMemo(() => (view ? outline(file, view.state) : []), [view]);

  function open(line: number): void {
    setForm((old) => ({ line, key: (old?.key ?? 0) + 1 }));
    setRefusal({ line: 0 });
  }

  // A click waits for the one before, since what it does depends on that.
  function toggle(line: number): void {
    setForm(undefined);
    clicks.current = clicks.current.then(async () => {
      const below = await toggleBreakpoint(file, line);
      if (below === undefined) open(line);
      else setRefusal({ line, below });
    });
  }

  useLayoutEffect(() => {
    const click = (line: number, wantsForm: boolean): void => (wantsForm ? open : toggle)(line);
    const editor = parent.current
      ? createEditor(parent.current, file, text, { click, hover })
      : undefined;
    setView(editor);
    return () => editor?.destroy();
  }, [text]);
  useLayoutEffect(
    () =>
      view &&
      showMarks(view, [
        ...markBreakpoints(file),
        ...markGroups(file),
        ...markChosen(file),
        refusal,
      ]),
    [view, session.state, session.marked, refusal],
  );
  useEffect(() => {
    if (view && session.place?.file === file) reveal(view, session.place.line);
  }, [view, session.place]);
  useEffect(() => {
    if (view && form) reveal(view, form.line, FORM_MARGIN);
  }, [form]);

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
      <MarkedRanks />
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
      {form && (
        <BreakpointForm
          key={form.key}
          file={file}
          line={form.line}
          done={(below) => {
            setRefusal({ line: form.line, below });
            if (!below) setForm((shown) => (shown === form ? undefined : shown));
          }}
        />
      )}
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
      <MarkedRanks />
      <Empty>
        {error ??
          (file ? "Reading…" : "No rank in focus is on a line. Choose a file, or build with -g.")}
      </Empty>
    </>
  );
}
