// Watches and locals, each number with a sparkline across the ranks.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { hasStopped } from "./groups";
import type { WebVariable } from "./messages";
import { act, note, session } from "./session";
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
      <span class="words">
        {children}
        <wbr />
        <span class={error ? "value faint" : "value"} title={text}>
          {text}
        </span>
      </span>
      {columns.length > 1 && <Sparkline columns={columns} />}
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

function Row({ variable, remove }: { variable: WebVariable; remove?: () => void }): JSX.Element {
  const [isEditing, setEditing] = useState(false);
  const { name, expression, selection, partial, parts, omitted } = variable;

  function assign(value: string): void {
    setEditing(false);
    if (expression && value) act("assign", { expression, value, ranks: selection });
  }

  return (
    <div class="variable" data-name={name}>
      <Twist variable={variable} />
      <div class="row" onDblClick={() => setEditing(!!expression)}>
        {isEditing ? (
          <span
            class="edit"
            ref={(element) => element?.querySelector("input")?.focus()}
            onFocusOut={() => setEditing(false)}
            onKeyDown={({ key }) => key === "Escape" && setEditing(false)}
          >
            <Field hint={`New value of ${name}`} enter={assign} />
          </span>
        ) : (
          <Value variable={variable}>
            <span class="name">{name}</span>{" "}
            {partial &&
              !variable.is_rank_group &&
              Object.entries(selection ?? {}).map(([app, own]) => <Badge app={app} ranks={own} />)}
          </Value>
        )}
        <span class="actions">
          {expression && !isEditing && <button onClick={() => setEditing(true)}>Edit</button>}
          {expression && !isEditing && (
            <button onClick={() => note({ array: expression, view: "Array" })}>Draw</button>
          )}
          {remove && <button onClick={remove}>Remove</button>}
        </span>
      </div>
      {parts?.map((part) => (
        <Row key={part.key} variable={part} />
      ))}
      {omitted > 0 && <p class="faint">{omitted} more; narrow the focus, or draw it</p>}
    </div>
  );
}

export function Variables(): JSX.Element {
  const { watches, open } = session.notes;
  const isStopped = hasStopped(session.state);
  const reply = useRequest("variables", isStopped ? { watches, open, locals: true } : undefined);
  const add = (text: string): void =>
    note({ watches: [...new Set([...watches, text.trim()])].filter(Boolean) });
  return (
    <section class="variables">
      <div class="bar">
        <h2>Variables</h2>
        <Field hint="Watch an expression" enter={add} />
      </div>
      <div class="body">
        {!isStopped && <Empty>No rank in focus is stopped.</Empty>}
        <Shown reply={reply}>
          {(data) => (
            <>
              {data.watches.length > 0 && <h3>Watches</h3>}
              {data.watches.map((variable, index) => (
                <Row
                  key={variable.key}
                  variable={variable}
                  remove={() => note({ watches: watches.filter((_, at) => at !== index) })}
                />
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
