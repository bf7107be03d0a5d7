// Breakpoints, tracepoints and watchpoints.
import type { JSX } from "preact";
import type { Breakpoint } from "./protocol";
import { run, session } from "./session";
import { dotOf } from "./Source";
import { useAsk } from "./useAsk";
import { Badge, basename, Empty, Field } from "./widgets";

function describe({ kind, location, trace, temporary }: Breakpoint): string {
  const place = /^'?\//.test(location) ? basename(location).replace("':", ":") : location;
  return [trace ? "trace" : temporary ? "tbreak" : kind, place, trace?.join(", ")].join(" ");
}

export function Breakpoints(): JSX.Element {
  const { breakpoints } = session.state;
  const counts = useAsk("look", { line: "info break" }).data?.answers ?? [];
  return (
    <>
      <div class="body">
        {breakpoints.length === 0 && <Empty>There are no breakpoints.</Empty>}
        {breakpoints.map((breakpoint) => {
          const { number, disabled, condition, advice } = breakpoint;
          return (
            <div key={number} class="breakpoint">
              <div class="row">
                <input
                  type="checkbox"
                  aria-label={`Enable ${number}`}
                  checked={!disabled}
                  onChange={() => run(`${disabled ? "enable" : "disable"} ${number}`)}
                />
                <span class={`dot ${dotOf(breakpoint)}`} />
                <span class="function">
                  {number} {describe(breakpoint)}
                </span>
                {counts
                  .filter(({ text }) => text.startsWith(`${number} `))
                  .slice(0, 3)
                  .map(({ app, ranks, text }) => (
                    <small>
                      <Badge app={app} ranks={ranks} />{" "}
                      {/hit \d+ times?|in no rank now/.exec(text)?.[0]}
                    </small>
                  ))}
                <Field
                  hint="Condition"
                  value={condition ?? ""}
                  enter={(text) => run(`condition ${number} ${text}`)}
                />
                <button onClick={() => run(`delete ${number}`)}>Delete</button>
              </div>
              {advice && <span class="below">{advice}</span>}
            </div>
          );
        })}
      </div>
      <div class="tools foot">
        <Field hint="Break at FUNCTION or FILE:LINE" enter={(text) => run(`break ${text}`)} />
        <Field hint="Stop when this changes" enter={(text) => run(`watch ${text}`)} />
        <Field hint="Trace LOCATION VALUES" enter={(text) => run(`trace ${text}`)} />
      </div>
    </>
  );
}
