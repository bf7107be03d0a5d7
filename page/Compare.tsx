// Two applications side by side.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Limits } from "./ArrayView";
import { groupsOf } from "./groups";
import { toMatrix } from "./matrix";
import type { WebArray, WebVariable } from "./messages";
import { note, run, session } from "./session";
import { type Sheet, toSheet } from "./sheet";
import { Table } from "./Table";
import { useRequest } from "./useRequest";
import { Twist, Value } from "./Variables";
import { Badge, Empty, Field, Line, Shown } from "./widgets";

type Pair<T> = [T, T];

const MAX_PLACES = 4;

type Result = "equal" | "differs" | "incomplete";

function compare([ours, theirs]: Pair<WebVariable | undefined>): Result {
  if (!ours || ours.digest !== theirs?.digest) return "differs";
  return ours.is_whole && theirs.is_whole ? "equal" : "incomplete";
}

function Rows({
  sides,
  depth,
}: {
  sides: Pair<WebVariable[] | undefined>;
  depth: number;
}): JSX.Element {
  const keys = [...new Set(sides.flatMap((side) => side?.map(({ key }) => key) ?? []))];
  return (
    <>
      {keys.map((key) => {
        const pair = sides.map((side) => side?.find((variable) => variable.key === key)) as Pair<
          WebVariable | undefined
        >;
        const either = pair[0] ?? pair[1];
        const result = compare(pair);
        return (
          either && (
            <>
              <tr class={result} data-name={either.name}>
                <th>
                  <div class="variable" style={{ marginLeft: `${depth}em` }}>
                    <Twist variable={either} />
                    <span class="name">{either.name}</span>
                    {result === "incomplete" && <span class="faint">not compared in full</span>}
                  </div>
                </th>
                {pair.map((variable) => (
                  <td>
                    <div class="row entry">
                      {variable ? (
                        <Value variable={variable} />
                      ) : (
                        <span class="faint">not here</span>
                      )}
                    </div>
                  </td>
                ))}
              </tr>
              <Rows sides={[pair[0]?.parts, pair[1]?.parts]} depth={depth + 1} />
            </>
          )
        );
      })}
    </>
  );
}

// Columns are paired by their positions. So a rank that only one side has comes last.
function toPairedSheet(data: WebArray, other: WebArray): Sheet {
  const isSingle = data.arrays.length === 1 && other.arrays.length === 1;
  const paired = data.arrays.filter(({ rank }) => other.arrays.some((own) => own.rank === rank));
  const rest = data.arrays.filter((array) => !paired.includes(array));
  const sheet = toSheet(toMatrix(isSingle ? data.arrays : paired.concat(rest)));
  const name = (column: number): string =>
    sheet.columnLabel(column) && `$${data.app} ${sheet.columnLabel(column)}`;
  return { ...sheet, columnLabel: name };
}

function Elements({
  apps: [a, b],
  expression,
}: {
  apps: Pair<string>;
  expression: string;
}): JSX.Element {
  const verdict = useRequest("compare", { expression, app: a, other_app: b });
  const ours = useRequest("array", { expression, ranks: `$${a}` }).data;
  const theirs = useRequest("array", { expression, ranks: `$${b}` }).data;
  const sheets = useMemo(
    () =>
      ours && theirs && { sheet: toPairedSheet(ours, theirs), other: toPairedSheet(theirs, ours) },
    [ours, theirs],
  );
  return (
    <div class="fill elements">
      <Shown reply={verdict}>
        {({ answers }) => answers.map((answer) => <Line {...answer} />)}
      </Shown>
      {[ours, theirs].map((data) => data && <Limits data={data} />)}
      {sheets && <Table {...sheets} hasAllDigits />}
    </div>
  );
}

function Sides({ names }: { names: string[] }): JSX.Element {
  const [chosen, setChosen] = useState<string[]>([]);
  const apps = [0, 1].map((side) => chosen[side] ?? names[side]) as Pair<string>;
  const { open, compared } = session.notes;
  const { watches = [] } = session.state;
  const ours = useRequest("variables", { watches, open, locals: true, ranks: `$${apps[0]}` });
  const theirs = useRequest("variables", { watches, open, locals: true, ranks: `$${apps[1]}` });
  const list = ({ data }: typeof ours): WebVariable[] | undefined =>
    data && [...data.watches, ...data.locals];
  return (
    <>
      <div class="body" aria-busy={ours.isStale || theirs.isStale}>
        <table class="sides">
          <tr>
            <td />
            {apps.map((app, side) => (
              <td>
                <select
                  aria-label="Run"
                  value={app}
                  onChange={({ currentTarget }) => setChosen(apps.with(side, currentTarget.value))}
                >
                  {names.map((name) => (
                    <option value={name}>${name}</option>
                  ))}
                </select>
                {groupsOf(session.state)
                  .filter((group) => group.app === app)
                  .slice(0, MAX_PLACES)
                  .map((group) => (
                    <div class="row group">
                      <Badge ranks={group.ranks} tint={group.status} />
                      <span>{group.title}</span>
                    </div>
                  ))}
              </td>
            ))}
          </tr>
          {ours.data && theirs.data && <Rows sides={[list(ours), list(theirs)]} depth={0} />}
        </table>
      </div>
      <div class="tools">
        <Field
          hint="Compare every element of"
          value={compared}
          enter={(text) => note({ compared: text })}
        />
        <span class="faint">Above, only what gdb prints is compared.</span>
      </div>
      {compared && <Elements apps={apps} expression={compared} />}
    </>
  );
}

export function Compare(): JSX.Element {
  const names = session.state.apps.map(({ name }) => name);
  return names.length > 1 ? (
    <Sides names={names} />
  ) : (
    <>
      <div class="tools">
        <Field hint="Launch line of the other run" enter={(line) => run(`launch ${line}`)} />
      </div>
      <Empty>
        Start a second run, such as <code>mpirun -n 4 ./old</code>. Breakpoints and steps then go to
        both.
      </Empty>
    </>
  );
}
