// Devices, kernels and their threads.
import type { JSX } from "preact";
import type { Answer } from "./protocol";
import { run } from "./session";
import { useAsk } from "./useAsk";
import { Badge, Field, Line, Shown } from "./widgets";

function Kernels({ app, ranks, text }: Answer): JSX.Element {
  return (
    <>
      {text.split("\n").map((line) => {
        const [, kernel, running, all] = /^(.*), (\d+) of (\d+) blocks running$/.exec(line) ?? [];
        return kernel ? (
          <div class="line">
            <Badge app={app} ranks={ranks} />
            <pre>{kernel}</pre>
            <progress value={Number(running)} max={Number(all)} />
            <span class="faint">
              {running} of {all} blocks running
            </span>
          </div>
        ) : (
          <Line app={app} ranks={ranks} text={line} />
        );
      })}
    </>
  );
}

function Crowd(answer: Answer): JSX.Element {
  const [, block, thread] =
    /block (\d+|\([\d,]+\)), thread (\d+|\([\d,]+\))/.exec(answer.text) ?? [];
  return block ? (
    <button
      class="row"
      onClick={() => run(`gpu block ${block} thread ${thread}`, `$${answer.app}{${answer.ranks}}`)}
    >
      <Line {...answer} />
    </button>
  ) : (
    <Line {...answer} />
  );
}

function Listing({
  line,
  Item,
}: {
  line: string;
  Item: (answer: Answer) => JSX.Element;
}): JSX.Element {
  return (
    <Shown reply={useAsk("look", { line })}>
      {({ answers }) => answers.map((answer) => <Item {...answer} />)}
    </Shown>
  );
}

export function Gpu(): JSX.Element {
  const reply = useAsk("look", { line: "gpu" });
  const answers = reply.data?.answers ?? [];
  const [, block = "", thread = ""] =
    /^On the GPU in block (\S+), thread (\S+),/.exec(answers[0]?.text ?? "") ?? [];
  const hasGpu = answers.some(({ error }) => !error);
  return (
    <>
      <div class="tools selector">
        <label>
          Block{" "}
          <Field
            hint="Block"
            value={block}
            disabled={!hasGpu}
            enter={(index) => run(`gpu block ${index}`)}
          />
        </label>
        <label>
          Thread{" "}
          <Field
            hint="Thread"
            value={thread}
            disabled={!hasGpu}
            enter={(index) => run(`gpu thread ${index}`)}
          />
        </label>
        <span class="faint">An index is 12 or (1,2,0).</span>
      </div>
      <div class="body gpu">
        <Shown reply={reply}>{() => answers.map((answer) => <Line {...answer} />)}</Shown>
        {hasGpu && (
          <>
            <h3>Devices</h3>
            <Listing line="info gpu devices" Item={Line} />
            <h3>Kernels</h3>
            <Listing line="info gpu kernels" Item={Kernels} />
            <h3>Threads, by place</h3>
            <Listing line="info gpu threads" Item={Crowd} />
          </>
        )}
      </div>
    </>
  );
}
