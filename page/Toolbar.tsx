// The buttons and keys that resume and halt the ranks in focus.
import type { JSX } from "preact";
import type { Shortcuts } from "./keys";
import type { ResumeVerb } from "./messages";
import { spell } from "./rankSets";
import { act, note, run, session } from "./session";
import { cancelQueued, canHalt, canResume, haltAndCancel, resume } from "./steps";
import { Field, theme } from "./widgets";

const resumer = (verb: ResumeVerb) => (isHeld: boolean) => resume(verb, isHeld);

const RUN_CONTROLS = [
  {
    name: "Continue",
    key: "c",
    can: canResume,
    press: resumer("continue"),
    icon: "M4 2.5v11l9-5.5z",
  },
  { name: "Halt", key: "h", can: canHalt, press: haltAndCancel, icon: "M5 3v10M11 3v10" },
  {
    name: "Next",
    key: "n",
    can: canResume,
    press: resumer("next"),
    icon: "M2 9a6 6 0 0 1 11.5-1M14 3.5V8H9.5M8 13h.1",
  },
  {
    name: "Step",
    key: "s",
    can: canResume,
    press: resumer("step"),
    icon: "M8 1.5V10M4.5 6.5 8 10l3.5-3.5M8 14h.1",
  },
  {
    name: "Finish",
    key: "f",
    can: canResume,
    press: resumer("finish"),
    icon: "M8 10.5V2M4.5 5.5 8 2l3.5 3.5M8 14h.1",
  },
];

// Each has the icon of its twin, mirrored, and the same key with Shift.
const REVERSE_CONTROLS = RUN_CONTROLS.filter(({ name }) => name !== "Halt").map((twin) => ({
  ...twin,
  name: `Reverse ${twin.name.toLowerCase()}`,
  key: twin.key.toUpperCase(),
  press: resumer(`reverse-${twin.name.toLowerCase()}` as ResumeVerb),
}));

const listReverseControls = () =>
  session.state.apps.some((app) => app.is_replay) ? REVERSE_CONTROLS : [];

export const shortcuts: Shortcuts = {
  find: (letter) =>
    [...RUN_CONTROLS, ...listReverseControls()].find(({ key }) => key === letter)?.press,
  escape: cancelQueued,
};

// A button that kept the keyboard after a click would be pressed again by a space or by Enter.
function releaseKeyboard({ detail, target }: MouseEvent): void {
  if (detail > 0) (target as Element).closest("button")?.blur();
}

function Status(): JSX.Element {
  const { queued, hint, state, link } = session;
  const busy = link === "up" && session.busy;
  const own = queued.length > 0 ? `Then ${queued.join(", ")}; Escape cancels` : hint;
  const origins = state.apps.map((app) => app.launch ?? (app.is_cores ? "core files" : "attached"));
  const text = own || (busy ? `${busy} …` : origins.join("  ·  "));
  return (
    <span class={own ? "launch hint" : "launch"} role="status" title={text}>
      {text}
    </span>
  );
}

function confirmAnd(action: "restart" | "quit", question: string): void {
  if (confirm(question)) act(action, {});
}

export function Toolbar(): JSX.Element {
  const { apps, focus } = session.state;
  const isOff = session.link !== "up";
  const isLaunched = apps.some((app) => app.launch);
  const runsOn = apps.some((app) => !app.is_cores) ? " The job runs on." : "";
  const focusText = !focus ? "all" : apps.length > 1 ? spell(focus) : Object.values(focus).join();
  return (
    <header onClick={releaseKeyboard}>
      <b class="logo">Rankle</b>
      {RUN_CONTROLS.map(({ name, key, can, press, icon }) => (
        <button
          class={name}
          disabled={!can()}
          title={`${name} (${key})`}
          onClick={() => press(false)}
        >
          <svg viewBox="0 0 16 16">
            <path d={icon} />
          </svg>
          {name}
        </button>
      ))}
      {listReverseControls().map(({ name, key, can, press, icon }) => (
        <button
          class={name.replace("continue", "Continue")}
          disabled={!can()}
          aria-label={name}
          title={`${name} (Shift+${key})`}
          onClick={() => press(false)}
        >
          <svg viewBox="0 0 16 16">
            <path d={icon} />
          </svg>
          {key === "C" && "Reverse"}
        </button>
      ))}
      <label>
        Focus{" "}
        <Field
          hint="Focus"
          value={focusText}
          disabled={isOff}
          enter={(text) => run(`focus ${text || "all"}`)}
        />
      </label>
      <button disabled={isOff || !focus} onClick={() => act("focus", {})}>
        All
      </button>
      <Status />
      <button
        disabled={isOff || !isLaunched}
        onClick={() => confirmAnd("restart", "End the job, and start it again?")}
      >
        Restart
      </button>
      <button onClick={() => note({ theme: theme() === "dark" ? "light" : "dark" })}>
        {theme() === "dark" ? "Light" : "Dark"}
      </button>
      <button
        disabled={isOff}
        onClick={() =>
          confirmAnd(
            "quit",
            isLaunched ? "End the session and the job?" : `End the session?${runsOn}`,
          )
        }
      >
        Quit
      </button>
    </header>
  );
}
