// The buttons and keys that resume and halt the ranks in focus.
import type { JSX } from "preact";
import { hasInFocus, hasStopped } from "./groups";
import type { ResumeVerb } from "./messages";
import { spell } from "./rankSets";
import { act, halt, note, run, session } from "./session";
import { Field, theme } from "./widgets";

const canResume = (): boolean => hasStopped(session.state) && !session.busy;
const canHalt = (): boolean => hasInFocus(session.state, "running") || session.busy !== undefined;

const resume = (verb: ResumeVerb) => (): void => act("resume", { verb });

const RUN_CONTROLS = [
  {
    name: "Continue",
    key: "c",
    can: canResume,
    press: resume("continue"),
    icon: "M4 2.5v11l9-5.5z",
  },
  { name: "Halt", key: "h", can: canHalt, press: halt, icon: "M5 3v10M11 3v10" },
  {
    name: "Next",
    key: "n",
    can: canResume,
    press: resume("next"),
    icon: "M2 9a6 6 0 0 1 11.5-1M14 3.5V8H9.5M8 13h.1",
  },
  {
    name: "Step",
    key: "s",
    can: canResume,
    press: resume("step"),
    icon: "M8 1.5V10M4.5 6.5 8 10l3.5-3.5M8 14h.1",
  },
  {
    name: "Finish",
    key: "f",
    can: canResume,
    press: resume("finish"),
    icon: "M8 10.5V2M4.5 5.5 8 2l3.5 3.5M8 14h.1",
  },
];

export function takeKey(event: KeyboardEvent): void {
  const isTyping = (event.target as Element).closest("input, select, textarea");
  const control = RUN_CONTROLS.find(({ key }) => key === event.key);
  if (control?.can() && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey)
    control.press();
}

function confirmAnd(action: "restart" | "quit", question: string): void {
  if (confirm(question)) act(action, {});
}

export function Toolbar(): JSX.Element {
  const { apps, focus } = session.state;
  const isLaunched = apps.some((app) => app.launch);
  const focusText = !focus ? "all" : apps.length > 1 ? spell(focus) : Object.values(focus).join();
  return (
    <header>
      <b class="logo">Rankle</b>
      {RUN_CONTROLS.map(({ name, key, can, press, icon }) => (
        <button class={name} disabled={!can()} title={`${name} (${key})`} onClick={press}>
          <svg viewBox="0 0 16 16">
            <path d={icon} />
          </svg>
          {name}
        </button>
      ))}
      <label>
        Focus{" "}
        <Field hint="Focus" value={focusText} enter={(text) => run(`focus ${text || "all"}`)} />
      </label>
      <button disabled={!focus} onClick={() => act("focus", {})}>
        All
      </button>
      <span class="launch">
        {session.busy
          ? `${session.busy} …`
          : apps.map((app) => app.launch ?? "attached").join("  ·  ")}
      </span>
      <button
        disabled={!isLaunched}
        onClick={() => confirmAnd("restart", "End the job, and start it again?")}
      >
        Restart
      </button>
      <button onClick={() => note({ theme: theme() === "dark" ? "light" : "dark" })}>
        {theme() === "dark" ? "Light" : "Dark"}
      </button>
      <button
        onClick={() =>
          confirmAnd(
            "quit",
            isLaunched ? "End the session and the job?" : "End the session? The job runs on.",
          )
        }
      >
        Quit
      </button>
    </header>
  );
}
