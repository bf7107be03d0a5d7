// Small parts that several views use.
import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Group, paintOf } from "./groups";
import type { Selection, WebAnswer } from "./messages";
import { showSelectedPlace } from "./place";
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
  void act("focus", { ranks: toSelection(app, ranks) }).then(showSelectedPlace);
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

export function Badges({ ranks = {} }: { ranks?: Selection }): JSX.Element {
  return (
    <>
      {Object.entries(ranks).map(([app, own]) => (
        <Badge app={app} ranks={own} />
      ))}
    </>
  );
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

interface FieldProps {
  hint: string;
  /** What is in effect. The field shows that whenever the user is not typing. */
  value?: string;
  /** The text to begin with. Enter then leaves the text alone; otherwise it empties the field. */
  initial?: string;
  /** May return a promise of its errors, or of "". A text that was refused comes back. */
  enter: (text: string) => unknown;
  /** Is called on Escape. */
  cancel?: () => void;
  /** It gets the keyboard as it appears. */
  takesKeyboard?: boolean;
  disabled?: boolean;
}

/** A field that hands over its text on Enter. */
export function Field(props: FieldProps): JSX.Element {
  const element = useRef<HTMLInputElement>(null);
  const [isEdited, setEdited] = useState(false);
  useLayoutEffect(() => {
    const input = element.current;
    if (input && props.value !== undefined && !isEdited) input.value = props.value;
  }, [props.value, isEdited]);
  useLayoutEffect(() => {
    if (element.current && props.initial) element.current.value = props.initial;
    if (props.takesKeyboard) {
      element.current?.focus();
      element.current?.select();
    }
  }, []);

  async function enter(input: HTMLInputElement): Promise<void> {
    const text = input.value;
    const empties = props.value === undefined && props.initial === undefined;
    if (empties) input.value = "";
    const failure = await props.enter(text);
    if (input.value === text) setEdited(false);
    if (failure && empties && !input.value) input.value = text;
  }

  function onKeyDown(event: JSX.TargetedKeyboardEvent<HTMLInputElement>): void {
    if (event.isComposing) return;
    if (event.key === "Enter") {
      // The keyboard may move to a button, which this key must not press.
      event.preventDefault();
      void enter(event.currentTarget);
    } else if (event.key === "Escape") {
      event.currentTarget.blur();
      props.cancel?.();
    }
  }

  return (
    <input
      ref={element}
      placeholder={props.hint}
      aria-label={props.hint}
      disabled={props.disabled}
      spellcheck={false}
      autocomplete="off"
      onInput={() => setEdited(true)}
      // A field stays the active one while the user is in another window.
      onBlur={() => document.activeElement !== element.current && setEdited(false)}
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

// Asking for a style makes the browser bring all styles up to date.
const colours: Record<string, string> = {};

/** For a canvas, which style sheets do not reach. */
export function colour(name: string): string {
  const root = document.documentElement;
  return (colours[`${root.className} ${name}`] ||= getComputedStyle(root).getPropertyValue(
    `--${name}`,
  ));
}

export function theme(): string {
  return (
    session.notes.theme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")
  );
}
