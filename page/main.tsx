// The page of `rankle debug --web`.
import { type JSX, render } from "preact";
import { ArrayView } from "./ArrayView";
import { Breakpoints } from "./Breakpoints";
import { Compare } from "./Compare";
import { Gpu } from "./Gpu";
import { listenToKeys } from "./keys";
import { Output, Prompt, Trace } from "./logs";
import { restorePlace, useFollowing } from "./place";
import { Ranks } from "./Ranks";
import { listen, note, run, session, update } from "./session";
import { Source } from "./Source";
import { Stacks, Threads } from "./Stacks";
import "./styles/frame.css";
import "./styles/parts.css";
import "./styles/source.css";
import "./styles/values.css";
import "./styles/views.css";
import "./styles/marks.css";
import { shortcuts, Toolbar } from "./Toolbar";
import { Variables } from "./Variables";
import { Verdict } from "./Verdict";
import { Empty, Field, Tabs, theme } from "./widgets";

const PANES: Record<"side" | "view" | "dock", Record<string, () => JSX.Element>> = {
  side: { Stacks, Threads },
  view: { Source, Verdict, Array: ArrayView, Compare, GPU: Gpu },
  dock: { Prompt, Output, Breakpoints, Trace },
};

const LINKS = {
  up: "",
  connecting: "",
  down: "Rankle does not answer: it has ended, or the connection is lost. This page shows what it knew last, and keeps trying.",
  over: "The session is over.",
};

function Pane({ name }: { name: keyof typeof PANES }): JSX.Element {
  const chosen = session.notes[name];
  const View = PANES[name][chosen];
  return (
    <section class={name}>
      <Tabs
        names={Object.keys(PANES[name])}
        chosen={chosen}
        choose={(tab) => note({ [name]: tab })}
      />
      {name === "dock" || session.state.apps.length > 0
        ? View && <View />
        : name === "view" && <Start />}
    </section>
  );
}

function Start(): JSX.Element {
  return (
    <>
      <div class="tools">
        <Field hint="Launch: mpirun -n 8 ./app" enter={(line) => run(`launch ${line}`)} />
        <Field hint="Attach: PID, cores or --job ID" enter={(line) => run(`attach ${line}`)} />
      </div>
      <Empty>There is no job yet.</Empty>
    </>
  );
}

function Notices(): JSX.Element {
  const { link, failure, state, notes } = session;
  return (
    <div class="notices" role="alert">
      {LINKS[link] && <p>{LINKS[link]}</p>}
      {state.deadlock && link === "up" && notes.view !== "Verdict" && (
        <p>
          <span>Deadlock (proven): {state.deadlock}</span>
          <button onClick={() => note({ view: "Verdict" })}>Show why</button>
        </p>
      )}
      {failure && link !== "over" && (
        <p>
          <span>{failure}</span>
          <button onClick={() => update({ failure: "" })}>Dismiss</button>
        </p>
      )}
    </div>
  );
}

function Page(): JSX.Element {
  useFollowing();
  return (
    <>
      <Toolbar />
      <Notices />
      <main inert={session.link === "over"}>
        <div class="left">
          <Ranks />
          <Pane name="side" />
        </div>
        <div class="middle">
          <Pane name="view" />
          <Pane name="dock" />
        </div>
        <Variables />
      </main>
    </>
  );
}

session.draw = () => {
  if (document.documentElement.className !== theme()) document.documentElement.className = theme();
  if (session.link !== "connecting") render(<Page />, document.body);
};
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", session.draw);
listenToKeys(shortcuts);
restorePlace();
session.draw();
void listen();
