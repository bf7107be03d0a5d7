// Who waits for whom. The server writes it as for the HTML report, with the job's text escaped.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { session } from "./session";
import { useRequest } from "./useRequest";
import { Empty, Shown } from "./widgets";

export function Verdict(): JSX.Element {
  const [samples, setSamples] = useState(0);
  const reply = useRequest("verdict", {}, [session.state.epoch, samples]);
  return (
    <>
      <div class="tools">
        <button onClick={() => setSamples(samples + 1)}>Look again</button>
        <span class="faint">A look pauses the running ranks for a moment.</span>
      </div>
      <div class="body verdict">
        <Shown reply={reply}>
          {({ verdicts }) =>
            Object.keys(verdicts).length === 0 ? (
              <Empty>No rank is stopped or running.</Empty>
            ) : (
              Object.entries(verdicts).map(([app, __html]) => (
                <>
                  {session.state.apps.length > 1 && <h3>${app}</h3>}
                  <div dangerouslySetInnerHTML={{ __html }} />
                </>
              ))
            )
          }
        </Shown>
      </div>
    </>
  );
}
