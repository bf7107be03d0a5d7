// The merged stacks of the stopped ranks, and their threads.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Answer, Place, Selection, StackNode } from "./messages";
import { findSelectedPlace, showSelectedPlace } from "./place";
import { act, attempt, note, type Place as SourcePlace, update } from "./session";
import { useRequest } from "./useRequest";
import { Badge, basename, Empty, Shown, toSelection } from "./widgets";

const MAX_OPEN_BRANCHES = 8;

// A frame of another thread cannot be selected, but its source can be shown.
async function choose(app: string, { ranks, file, line }: StackNode): Promise<void> {
  note({ view: "Source" });
  await attempt("focus", { ranks: { [app]: ranks } });
  const isUnselected = file && line && (await attempt("select_frame", { file, line }));
  if (isUnselected && file.startsWith("/")) update({ place: { file, line } });
  else showSelectedPlace();
}

function isSelected({ file, line }: StackNode, place: SourcePlace | undefined): boolean {
  return !!file && line === place?.line && basename(file) === basename(place.file);
}

function Frame({
  app,
  node,
  isFirst,
}: {
  app: string;
  node: StackNode;
  isFirst: boolean;
}): JSX.Element {
  const tag = node.heading ? "" : node.gpu ? "GPU" : node.language === "python" ? "py" : "";
  return (
    <button
      class="row frame"
      aria-current={isSelected(node, findSelectedPlace())}
      title={node.label}
      onClick={() => void choose(app, node)}
    >
      {tag && <small class="tag">{tag}</small>}
      <span class={node.heading ? "heading" : node.line ? "function" : "function faint"}>
        {node.label}
      </span>
      {node.repeats > 1 && <small>×{node.repeats}</small>}
      {node.file && node.line > 0 && (
        <span class="place">
          {basename(node.file)}:{node.line}
        </span>
      )}
      {isFirst && node.gpu && <small>{node.threads} threads</small>}
      {isFirst && <Badge app={app} ranks={node.ranks} />}
    </button>
  );
}

// A run of frames without a branch is not indented.
function Branch({
  app,
  node,
  index,
}: {
  app: string;
  node: StackNode;
  index: number;
}): JSX.Element {
  const [isOpen, setOpen] = useState(index < MAX_OPEN_BRANCHES);
  const frames = [node];
  let last = node;
  while (isOpen && last.children.length === 1 && last.children[0]?.ranks === last.ranks) {
    frames.push((last = last.children[0]));
  }
  return (
    <div class="branch">
      <button
        class="twist"
        aria-label="Fold"
        aria-expanded={isOpen}
        disabled={node.children.length === 0}
        onClick={() => setOpen(!isOpen)}
      />
      {frames.map((frame) => (
        <Frame app={app} node={frame} isFirst={frame === node} />
      ))}
      {isOpen && <Branches app={app} parent={last} />}
    </div>
  );
}

function Branches({ app, parent }: { app: string; parent: StackNode }): JSX.Element {
  return (
    <>
      {parent.children.map((node, index) => (
        <Branch key={`${index} ${node.label}`} {...{ app, node, index }} />
      ))}
      {parent.omitted > 0 && <p class="faint">{parent.omitted} more branches</p>}
    </>
  );
}

export function Stacks(): JSX.Element {
  const [all, setAll] = useState(false);
  return (
    <div class="body">
      <Shown reply={useRequest("stacks", { all })}>
        {({ trees }) =>
          trees.length === 0 ? (
            <Empty>No rank is stopped.</Empty>
          ) : (
            trees.map(({ app, root }) => <Branches app={app} parent={root} />)
          )
        }
      </Shown>
      <label class="faint option">
        <input type="checkbox" checked={all} onChange={() => setAll(!all)} /> Libraries' frames and
        idle threads
      </label>
    </div>
  );
}

function describePlace({ function: name = "unknown code", file, line, module }: Place): string {
  return file && line ? `${name} at ${basename(file)}:${line}` : `${name} in ${module}`;
}

async function chooseThread(
  number: number,
  ranks: Selection,
  { file, line }: Place,
): Promise<void> {
  const failure = await act("select_thread", { number, ranks });
  if (!failure && file?.startsWith("/") && line) update({ place: { file, line } });
}

function ThreadList(answer: Answer): JSX.Element {
  const { app, ranks } = answer;
  return (
    <div class="threads">
      <Badge app={app} ranks={ranks} />
      {answer.type === "ThreadList" ? (
        answer.body.threads.map(({ number, is_selected, place }) => (
          <button
            class="row"
            aria-current={is_selected}
            onClick={() => void chooseThread(number, toSelection(app, ranks ?? ""), place)}
          >
            <small>{number}</small> <span class="function">{describePlace(place)}</span>
          </button>
        ))
      ) : (
        <p class="faint">{answer.text}</p>
      )}
    </div>
  );
}

export function Threads(): JSX.Element {
  return (
    <div class="body">
      <Shown reply={useRequest("list", { topic: "threads" })}>
        {({ answers }) => answers.map((answer) => <ThreadList {...answer} />)}
      </Shown>
    </div>
  );
}
