// Devices, kernels and their threads.
import type { JSX } from "preact";
import type { Answer, ListTopic } from "./messages";
import { act } from "./session";
import { useRequest } from "./useRequest";
import { Badge, Field, Line, Shown, toSelection } from "./widgets";

// A count that leaves out unknown waves gets no bar, but the words that say so.
function Kernels(answer: Answer): JSX.Element {
  if (
    answer.type !== "GpuKernelList" ||
    answer.body.kernels.length === 0 ||
    answer.body.has_unknown_waves
  )
    return <Line {...answer} />;
  return (
    <>
      {answer.body.kernels.map(({ name, grid, block, running_blocks, blocks }) => (
        <div class="line">
          <Badge app={answer.app} ranks={answer.ranks} />
          <pre>{`${name} <<<${grid}, ${block}>>>`}</pre>
          <progress value={running_blocks} max={blocks} />
          <span class="faint">
            {running_blocks} of {blocks} blocks running
          </span>
        </div>
      ))}
    </>
  );
}

// A wave whose indices are unknown is selected by its number as a thread.
function ThreadGroup(answer: Answer): JSX.Element {
  if (answer.type !== "GpuThreadsAt" || !answer.body.first.block) return <Line {...answer} />;
  const { first, thread: number } = answer.body;
  const ranks = toSelection(answer.app, answer.ranks ?? "");
  return (
    <button
      class="row"
      onClick={() =>
        number
          ? act("select_thread", { number, ranks })
          : act("select_gpu_thread", { ...first, ranks })
      }
    >
      <Line {...answer} />
    </button>
  );
}

function Listing({
  topic,
  Item,
}: {
  topic: ListTopic;
  Item: (answer: Answer) => JSX.Element;
}): JSX.Element {
  return (
    <Shown reply={useRequest("list", { topic })}>
      {({ answers }) => answers.map((answer) => <Item {...answer} />)}
    </Shown>
  );
}

export function Gpu(): JSX.Element {
  const reply = useRequest("gpu", {});
  const answers = reply.data?.answers ?? [];
  const [first] = answers;
  const { block = "", thread = "" } = first?.type === "GpuSelection" ? first.body.focus : {};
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
            enter={(index) => act("select_gpu_thread", { block: index })}
          />
        </label>
        <label>
          Thread{" "}
          <Field
            hint="Thread"
            value={thread}
            disabled={!hasGpu}
            enter={(index) => act("select_gpu_thread", { thread: index })}
          />
        </label>
        <span class="faint">An index is 12 or (1,2,0).</span>
      </div>
      <div class="body gpu">
        <Shown reply={reply}>{() => answers.map((answer) => <Line {...answer} />)}</Shown>
        {hasGpu && (
          <>
            <h3>Devices</h3>
            <Listing topic="gpu_devices" Item={Line} />
            <h3>Kernels</h3>
            <Listing topic="gpu_kernels" Item={Kernels} />
            <h3>Threads, by place</h3>
            <Listing topic="gpu_threads" Item={ThreadGroup} />
          </>
        )}
      </div>
    </>
  );
}
