// Breakpoints, tracepoints and watchpoints.
import type { JSX } from "preact";
import { dotOf } from "./LineBreakpoints";
import type { WebHitCount } from "./messages";
import { act, run, session } from "./session";
import { useRequest } from "./useRequest";
import { Badge, Empty, Field } from "./widgets";

const MAX_COUNTS = 3; // For one breakpoint.

function Hits({ counts }: { counts: WebHitCount[] }): JSX.Element {
  return (
    <>
      {counts.length === 0 && <small>in no rank now</small>}
      {counts.slice(0, MAX_COUNTS).map(({ app, ranks, hits }) => (
        <small>
          <Badge app={app} ranks={ranks} /> hit {hits} {hits === 1 ? "time" : "times"}
        </small>
      ))}
      {counts.length > MAX_COUNTS && <small>and {counts.length - MAX_COUNTS} more counts</small>}
    </>
  );
}

export function Breakpoints(): JSX.Element {
  const { breakpoints } = session.state;
  const counts = useRequest("hits", {}).data?.counts;
  return (
    <>
      <div class="body">
        {breakpoints.length === 0 && <Empty>There are no breakpoints.</Empty>}
        {breakpoints.map((breakpoint) => {
          const { number, label, disabled, condition, advice } = breakpoint;
          return (
            <div key={number} class="breakpoint">
              <div class="row">
                <input
                  type="checkbox"
                  aria-label={`Enable ${number}`}
                  checked={!disabled}
                  onChange={() => act("enable_breakpoint", { number, is_enabled: !!disabled })}
                />
                <span class={`dot ${dotOf(breakpoint)}`} />
                <span class="function">
                  {number} {label}
                </span>
                {counts && <Hits counts={counts.filter((count) => count.number === number)} />}
                <Field
                  hint="Condition"
                  value={condition ?? ""}
                  enter={(text) => act("set_condition", { number, condition: text })}
                />
                <button
                  title="Delete it in all its ranks"
                  onClick={() => act("delete_breakpoint", { number })}
                >
                  Delete
                </button>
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
