// Who waits for whom. The server writes it as for the HTML report, with the job's text escaped.
// See html_parts.h for the attributes that say which ranks and lines its parts stand for.
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { RanksAtLine, WebVerdict } from "./messages";
import { showRanks } from "./place";
import { formatRanks, parseRanks } from "./rankSets";
import { session, update } from "./session";
import { useRequest } from "./useRequest";
import { Empty, Shown } from "./widgets";

/** The parts that lead to the source. */
const LINKS = "h1, .party, .pending, .box, .ranks, .place";

/** Returns the lines that `link` stands for. Ranks that it gives no line are shown where they are. */
function findLines(link: HTMLElement, { positions, culprits }: WebVerdict): RanksAtLine[] {
  if (link.matches("h1")) return culprits;
  const whole = link.matches("[data-ranks][data-line]")
    ? link
    : (link.closest<HTMLElement>(".party") ?? link);
  const select = (selector: string): HTMLElement[] =>
    whole.matches(selector) ? [whole] : [...whole.querySelectorAll<HTMLElement>(selector)];
  const ranks = select("[data-ranks]")[0]?.dataset.ranks ?? "";
  const named = select("[data-line]:not([data-line='0'])").map(({ title, dataset }) => ({
    ranks: dataset.ranks ?? ranks,
    file: title,
    line: Number(dataset.line),
  }));
  const rest = new Set(parseRanks(ranks));
  for (const rank of named.flatMap((line) => parseRanks(line.ranks))) rest.delete(rank);
  const found = positions.map((position) => ({
    ...position,
    ranks: formatRanks(parseRanks(position.ranks).filter((rank) => rest.has(rank))),
  }));
  return [...named, ...found.filter((line) => line.ranks)];
}

function Report({ verdict }: { verdict: WebVerdict }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    for (const link of frame.current?.querySelectorAll<HTMLElement>(LINKS) ?? []) {
      if (link.matches("h1") && verdict.culprits.length === 0) continue;
      link.classList.add("link");
      if (!link.matches(".party")) link.tabIndex = 0;
      if (!link.matches(".party, h1")) link.role = "link";
    }
    // An image's parts would be hidden from a screen reader.
    frame.current?.querySelector("svg")?.setAttribute("role", "group");
  }, [verdict]);

  function follow({ target }: Event): void {
    const link = (target as Element).closest<HTMLElement>(".link");
    if (!link) return;
    const lines = findLines(link, verdict).map(({ ranks, file, line }) => ({
      ranks,
      file: verdict.paths[file] ?? file,
      line,
    }));
    const failure = "No line is known for these ranks: they were not read, or not built with -g.";
    update({ failure: lines.length > 0 ? "" : failure });
    showRanks(verdict.app, lines);
  }

  // A drag that selects text ends in a click too.
  const hasSelection = (): boolean =>
    !getSelection()?.isCollapsed && !!frame.current?.contains(getSelection()?.anchorNode ?? null);
  return (
    <div
      ref={frame}
      onClick={(event) => hasSelection() || follow(event)}
      onKeyDown={(event) => event.key === "Enter" && follow(event)}
      dangerouslySetInnerHTML={{ __html: verdict.html }}
    />
  );
}

export function Verdict(): JSX.Element {
  const [samples, setSamples] = useState(0);
  const reply = useRequest("verdict", {}, [session.state.epoch, samples]);
  return (
    <>
      <div class="tools">
        <button onClick={() => setSamples(samples + 1)}>Look again</button>
        <span class="faint">
          A look pauses the running ranks for a moment. Click anything for its source.
        </span>
      </div>
      <div class="body verdict">
        <Shown reply={reply}>
          {({ verdicts }) =>
            verdicts.length === 0 ? (
              <Empty>No rank is stopped or running.</Empty>
            ) : (
              verdicts.map((verdict) => (
                <>
                  {session.state.apps.length > 1 && <h3>${verdict.app}</h3>}
                  <Report verdict={verdict} />
                </>
              ))
            )
          }
        </Shown>
      </div>
    </>
  );
}
