// An array of the ranks in focus, with its statistics.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { brief, HeatMap, Plot } from "./charts";
import { measure, toCsv, toMatrix, toSheet } from "./matrix";
import type { WebArray } from "./messages";
import { formatRanks, parseRanks, shorten } from "./rankSets";
import { note, session } from "./session";
import { Table } from "./Table";
import { useRequest } from "./useRequest";
import { Empty, Field, Shown, Tabs } from "./widgets";

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Returns what is not shown of the value, or "". */
export function describeLimits({ ranks, arrays }: WebArray): string {
  const isCut = arrays.some(({ axes }) => axes.some(({ shown, count }) => shown < count));
  return [
    arrays.length < parseRanks(ranks).length &&
      `This is only rank ${shorten(formatRanks(arrays.map(({ rank }) => rank)))}; focus on others for theirs.`,
    isCut && "This is only its first part; a slice shows others.",
    arrays.some(({ bytes }) => bytes > 8) && "The numbers are rounded to doubles.",
  ]
    .filter(Boolean)
    .join(" ");
}

function Numbers({ data }: { data: WebArray }): JSX.Element {
  const { array, arrayForm } = session.notes;
  const [matrix, statistics] = useMemo(() => {
    const own = toMatrix(data.arrays);
    return [own, measure(own)] as const;
  }, [data]);
  const { count, min, max, mean, deviation, nan, infinite } = statistics;
  const figures = count > nan + infinite ? { min, max, mean, deviation } : {};
  const limits = describeLimits(data);
  return (
    <>
      <Tabs
        names={["Plot", "Heat map", "Table"]}
        chosen={arrayForm}
        choose={(name) => note({ arrayForm: name })}
      >
        <button
          onClick={() =>
            download(
              `${array.replace(/\W+/g, "_")}.csv`,
              toCsv(array + (data.arrays[0]?.field ?? ""), toSheet(matrix)),
            )
          }
        >
          Export CSV
        </button>
      </Tabs>
      <dl class="statistics">
        <div>
          <dt>type</dt>
          <dd>{data.arrays[0]?.type}</dd>
        </div>
        <div>
          <dt>count</dt>
          <dd>{count}</dd>
        </div>
        {Object.entries(figures).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{brief(value)}</dd>
          </div>
        ))}
        {Object.entries({ NaN: nan, infinite }).map(([name, value]) => (
          <div class={value ? "error" : ""}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {limits && <p class="tools faint">{limits}</p>}
      {count === 0 ? (
        <Empty>It is empty.</Empty>
      ) : arrayForm === "Table" ? (
        <Table sheet={toSheet(matrix)} />
      ) : arrayForm === "Plot" ? (
        <Plot matrix={matrix} />
      ) : (
        <HeatMap {...{ matrix, statistics }} />
      )}
    </>
  );
}

export function ArrayView(): JSX.Element {
  const { array: expression } = session.notes;
  const [field, setField] = useState("");
  const reply = useRequest("array", expression ? { expression, field } : undefined);
  const local = reply.data?.arrays[0];
  return (
    <>
      <div class="tools">
        <Field hint="Array" value={expression} enter={(array) => note({ array })} />
        {local && local.fields.length > 1 && (
          <select
            aria-label="Field"
            value={local.field}
            onChange={({ currentTarget }) => setField(currentTarget.value)}
          >
            {local.fields.map((name) => (
              <option>{name}</option>
            ))}
          </select>
        )}
      </div>
      {!expression && (
        <Empty>
          Name an array, a vector or a number. For a pointer, write <code>p[0]@n</code>.
        </Empty>
      )}
      <div class="fill">
        <Shown reply={reply}>{(data) => <Numbers data={data} />}</Shown>
      </div>
    </>
  );
}
