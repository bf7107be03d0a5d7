// Small parts that several views use.
import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Group, paintOf } from "./groups";
import type { Selection, WebAnswer } from "./messages";
import { parseRanks, shorten } from "./rankSets";
import { act, session } from "./session";
import type { Reply } from "./useRequest";

export function basename(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

function labelRanks(app: string | undefined, ranks: string): string {
  const label =
    shorten(ranks) === ranks ? ranks : `${parseRanks(ranks).length.toLocaleString("en")} ranks`;
  return session.state.apps.length > 1 && app ? `${app} ${label}` : label;
}

/** Ranks without an application are those of the first. */
export function toSelection(app: string | undefined, ranks: string): Selection {
  return { [app ?? session.state.apps[0]?.name ?? ""]: ranks };
}

export function focusOn(app: string | undefined, ranks: string): void {
  act("focus", { ranks: toSelection(app, ranks) });
}

export function Badge({
  app,
  ranks,
  tint = "",
}: {
  app?: string;
  ranks?: string;
  /** The name of a colour, such as a group's status. */
  tint?: string;
}): JSX.Element | null {
  return ranks ? (
    <span class={`badge ${tint}`} title={shorten(ranks, 400)}>
      {labelRanks(app, ranks)}
    </span>
  ) : null;
}

export function GroupBadge({ group }: { group: Group }): JSX.Element {
  return <Badge app={group.app} ranks={group.ranks} tint={paintOf(group)} />;
}

export function Tabs(props: {
  names: string[];
  chosen: string;
  choose: (name: string) => void;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="bar">
      <div role="tablist">
        {props.names.map((name) => (
          <button
            role="tab"
            aria-selected={name === props.chosen}
            onClick={() => props.choose(name)}
          >
            {name}
          </button>
        ))}
      </div>
      {props.children}
    </div>
  );
}

/** A field that hands over its text on Enter. With a `value` it shows that; without, it empties. */
export function Field(props: {
  hint: string;
  value?: string;
  enter: (text: string) => void;
  disabled?: boolean;
}): JSX.Element {
  function onKeyDown(event: JSX.TargetedKeyboardEvent<HTMLInputElement>): void {
    if (event.key !== "Enter") return;
    const text = event.currentTarget.value;
    if (props.value === undefined) event.currentTarget.value = "";
    props.enter(text);
  }
  return (
    <input
      key={props.value}
      defaultValue={props.value}
      placeholder={props.hint}
      aria-label={props.hint}
      disabled={props.disabled}
      spellcheck={false}
      onKeyDown={onKeyDown}
    />
  );
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Shown<T>({
  reply,
  children,
}: {
  reply: Reply<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  return (
    <div class="shown" aria-busy={reply.isStale}>
      {reply.error ? (
        <p class="empty error">{reply.error}</p>
      ) : reply.data ? (
        children(reply.data)
      ) : (
        reply.isStale && <Empty>Reading…</Empty>
      )}
    </div>
  );
}

export function Line({ app, ranks, text, error }: Partial<WebAnswer>): JSX.Element {
  return (
    <div class={error ? "line error" : "line"}>
      <Badge app={app} ranks={ranks} tint={error ? "fault" : ""} />
      <pre>{text}</pre>
    </div>
  );
}

export function useSize(element: RefObject<HTMLElement>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) setSize({ width: entry.target.clientWidth, height: entry.target.clientHeight });
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return size;
}

/** For a canvas, which style sheets do not reach. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function theme(): string {
  return (
    session.notes.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")
  );
}
