// Watches and locals, each number with a sparkline across the ranks.
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { nameRanks } from "./arrayLimits";
import { groupsOf, hasStopped } from "./groups";
import type { WebVariable } from "./messages";
import { formatRanks, parseRanks } from "./rankSets";
import { act, note, request, session, update } from "./session";
import { useRequest } from "./useRequest";
import { Badge, Empty, Field, Shown } from "./widgets";

const HEIGHT = 16;

function Sparkline({ columns }: Pick<WebVariable, "columns">): JSX.Element {
  const numbers = columns.flatMap((column) => column ?? []);
  const [least, most] = [Math.min(...numbers), Math.max(...numbers)];
  // The numbers are halved, since the difference of two doubles can overflow.
  const height = (value: number): number =>
    most > least ? 2 + ((HEIGHT - 2) * (value / 2 - least / 2)) / (most / 2 - least / 2) : 2;
  const bar = (top: number, x: number): string =>
    `M${x} ${HEIGHT}v${-top}h${columns.length > 24 ? 1 : 0.8}V${HEIGHT}z`;
  return (
    <svg
      class={most > least ? "spark" : "spark even"}
      role="img"
      aria-label="Across ranks"
      viewBox={`0 0 ${columns.length} ${HEIGHT}`}
      preserveAspectRatio="none"
    >
      <path
        opacity="0.5"
        d={columns.map((column, x) => (column ? bar(height(column[1]), x) : "")).join("")}
      />
      <path d={columns.map((column, x) => (column ? bar(height(column[0]), x) : "")).join("")} />
      <path class="nan" d={columns.map((column, x) => (column ? "" : bar(HEIGHT, x))).join("")} />
    </svg>
  );
}

// A line may end after one group of ranks with its value, and within one only if that is long.
const BETWEEN_GROUPS = /(?<= {2})(?=\w*\[\d|\(\d+ more)|(?<=^min .*, )/;

// Nor may it end after a minus sign. Only a text's beginning is ever in view.
const UNBROKEN = /(^\w*\[\d[^\]]*\] \S{1,24}|[\d.e]*-\w[\w.-]{0,23})/;
const SHOWN_LENGTH = 400;

function Piece({ text }: { text: string }): JSX.Element {
  const parts = text.slice(0, SHOWN_LENGTH).split(UNBROKEN);
  return (
    <span class="piece">
      {parts.map((part, index) => (index % 2 ? <span class="unbroken">{part}</span> : part))}
      {text.slice(SHOWN_LENGTH)}
    </span>
  );
}

/** The children come before the text. */
export function Value({
  variable: { text, columns, error },
  children,
}: {
  variable: WebVariable;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <>
      {columns.length > 1 && <Sparkline columns={columns} />}
      {children}
      <span class={error ? "value faint" : "value"} title={text}>
        {text.split(BETWEEN_GROUPS).map((piece) => (
          <Piece text={piece} />
        ))}
      </span>
    </>
  );
}

export function Twist({ variable: { key, name, opens } }: { variable: WebVariable }): JSX.Element {
  const { [key]: isOpen, ...others } = session.notes.open;
  return (
    <button
      class="twist"
      aria-label={`Open ${name}`}
      aria-expanded={!!isOpen}
      disabled={!opens}
      onClick={() => note({ open: isOpen ? others : { ...others, [key]: true } })}
    />
  );
}

const ICONS = {
  Edit: "M2 12l1-3.5 6.5-6.5 2.5 2.5-6.5 6.5z",
  Draw: "M2 2v10h10M4.5 9l2.5-4 2 2.5 3-4.5",
  Remove: "M3 3l8 8M11 3l-8 8",
};

function Action({ name, onClick }: { name: keyof typeof ICONS; onClick: () => void }): JSX.Element {
  return (
    <button aria-label={name} title={name} onClick={onClick}>
      <svg viewBox="0 0 14 14">
        <path d={ICONS[name]} />
      </svg>
    </button>
  );
}

async function changeWatch(expression: string, remove = false): Promise<string> {
  try {
    await request("change_watch", { expression, remove });
    return "";
  } catch (error) {
    const failure = `The watch may not have been changed: ${(error as Error).message}`;
    update({ failure });
    return failure;
  }
}

function Assignment({
  variable,
  close,
}: {
  variable: WebVariable;
  close: () => void;
}): JSX.Element {
  const { name, expression = "", selection, text } = variable;
  const frame = useRef<HTMLDivElement>(null);

  // A value that is refused stays in the field, to be corrected.
  async function assign(value: string): Promise<void> {
    if (!value.trim() || !(await act("assign", { expression, value, ranks: selection }))) close();
  }

  // The field stays open while the user is in another window.
  function onFocusOut(): void {
    if (!frame.current?.contains(document.activeElement)) close();
  }

  return (
    <div class="edit" ref={frame} onFocusOut={onFocusOut}>
      <Field
        hint={`New value of ${name}`}
        initial={Number.isFinite(Number(text)) ? text : ""}
        takesKeyboard
        enter={assign}
        cancel={close}
      />
    </div>
  );
}

function Row({ variable, isWatch }: { variable: WebVariable; isWatch?: boolean }): JSX.Element {
  const [isEditing, setEditing] = useState(false);
  const { name, expression, selection, partial, error, parts, omitted } = variable;
  const usable = error ? undefined : expression;
  return (
    <div class="variable" data-name={name}>
      <Twist variable={variable} />
      <div class="row entry" onDblClick={() => setEditing(!!usable)}>
        <Value variable={variable}>
          <span class="actions" onDblClick={(event) => event.stopPropagation()}>
            {usable && <Action name="Edit" onClick={() => setEditing(true)} />}
            {usable && (
              <Action name="Draw" onClick={() => note({ array: usable, view: "Array" })} />
            )}
            {isWatch && (
              <Action name="Remove" onClick={() => void changeWatch(expression ?? name, true)} />
            )}
          </span>
          <span class="name">{name}</span>{" "}
          {partial &&
            !variable.is_rank_group &&
            Object.entries(selection ?? {}).map(([app, own]) => <Badge app={app} ranks={own} />)}
        </Value>
      </div>
      {isEditing && <Assignment variable={variable} close={() => setEditing(false)} />}
      {parts?.map((part) => (
        <Row key={part.key} variable={part} />
      ))}
      {omitted > 0 && <p class="faint">{omitted} more; narrow the focus, or draw it</p>}
    </div>
  );
}

function IdleWatch({ expression }: { expression: string }): JSX.Element {
  return (
    <div class="variable" data-name={expression}>
      <div class="row entry">
        <span class="actions">
          <Action name="Remove" onClick={() => void changeWatch(expression, true)} />
        </span>
        <span class="name">{expression}</span>
      </div>
    </div>
  );
}

// The values are only those of the stopped ranks, which may look like those of all.
function RunningRanks(): JSX.Element {
  const { focus } = session.state;
  const names = groupsOf(session.state).flatMap(({ app, status, inFocus, members }) => {
    if (status !== "running" || !inFocus) return [];
    const wanted = focus && new Set(parseRanks(focus[app]));
    return nameRanks(formatRanks(members.filter((rank) => wanted?.has(rank) ?? true)), app);
  });
  return (
    <>{names.length > 0 && <p class="below limits">Without {names.join(" and ")}: running.</p>}</>
  );
}

export function Variables(): JSX.Element {
  const { open } = session.notes;
  const { watches = [] } = session.state;
  const isStopped = hasStopped(session.state);
  const reply = useRequest("variables", isStopped ? { watches, open, locals: true } : undefined);
  return (
    <section class="variables">
      <div class="bar">
        <h2>Variables</h2>
        <Field hint="Watch an expression" enter={(text) => changeWatch(text.trim())} />
      </div>
      {isStopped && <RunningRanks />}
      <div class="body">
        {!isStopped && watches.length > 0 && <h3>Watches</h3>}
        {!isStopped && watches.map((watch) => <IdleWatch key={watch} expression={watch} />)}
        {!isStopped && <Empty>No rank in focus is stopped.</Empty>}
        <Shown reply={reply}>
          {(data) => (
            <>
              {data.watches.length > 0 && <h3>Watches</h3>}
              {data.watches.map((variable) => (
                <Row key={variable.key} variable={variable} isWatch />
              ))}
              <h3>Locals</h3>
              {data.locals.map((variable) => (
                <Row key={variable.key} variable={variable} />
              ))}
              {data.locals.length === 0 && <p class="faint">This frame has none.</p>}
            </>
          )}
        </Shown>
      </div>
    </section>
  );
}
