// An array of the ranks in focus, with its statistics.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { listLimits, nameRanks } from "./arrayLimits";
import { HeatMap } from "./HeatMap";
import { type Matrix, toMatrix } from "./matrix";
import type { WebArray } from "./messages";
import { spellRounded } from "./numbers";
import { Plot } from "./Plot";
import { formatRanks } from "./rankSets";
import { note, session } from "./session";
import { toCsv, toSheet } from "./sheet";
import { measure, type Statistics } from "./statistics";
import { Table } from "./Table";
import { useRequest } from "./useRequest";
import { Empty, Field, Shown, Tabs } from "./widgets";

function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// A file outlives the page, so both its name and its first cell say what it lacks.
function exportCsv(data: WebArray, matrix: Matrix): void {
  const limits = listLimits(data);
  const name = data.expression + (data.arrays[0]?.field ?? "");
  download(
    `${name.replace(/\W+/g, "_")}${limits.length > 0 ? ".partial" : ""}.csv`,
    toCsv(limits.length > 0 ? `${name} (partial. ${limits.join(" ")})` : name, toSheet(matrix)),
  );
}

export function Limits({ data }: { data: WebArray }): JSX.Element | null {
  const limits = listLimits(data);
  return limits.length > 0 ? <p class="below limits">{limits.join(" ")}</p> : null;
}

function Figures(props: { data: WebArray; matrix: Matrix; statistics: Statistics }): JSX.Element {
  const { data, matrix } = props;
  const { count, min, max, mean, deviation, nan, infinite } = props.statistics;
  const types = new Set(data.arrays.map(({ type }) => type));
  const figures = {
    of: nameRanks(formatRanks(data.arrays.map(({ rank }) => rank)), data.app),
    type: `${data.arrays[0]?.type}${types.size > 1 ? " and others" : ""}`,
    count,
    ...(count > nan + infinite && {
      min: matrix.text(min),
      max: matrix.text(max),
      mean: min === max ? matrix.text(min) : spellRounded(mean, deviation),
      deviation: spellRounded(deviation),
    }),
    NaN: nan,
    infinite,
  };
  return (
    <dl class="statistics">
      {Object.entries(figures).map(([name, value]) => (
        <div class={value && (name === "NaN" || name === "infinite") ? "error" : ""}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Numbers({ data }: { data: WebArray }): JSX.Element {
  const { arrayForm, hasAllDigits } = session.notes;
  const [matrix, statistics, sheet] = useMemo(() => {
    const own = toMatrix(data.arrays);
    return [own, measure(own), toSheet(own)] as const;
  }, [data]);
  return (
    <>
      <Tabs
        names={["Plot", "Heat map", "Table"]}
        chosen={arrayForm}
        choose={(name) => note({ arrayForm: name })}
      >
        {arrayForm === "Table" && (
          <label class="digits">
            <input
              type="checkbox"
              checked={hasAllDigits}
              onChange={() => note({ hasAllDigits: !hasAllDigits })}
            />
            All digits
          </label>
        )}
        <button onClick={() => exportCsv(data, matrix)}>Export CSV</button>
      </Tabs>
      <Limits data={data} />
      <Figures {...{ data, matrix, statistics }} />
      {statistics.count === 0 ? (
        <Empty>It is empty.</Empty>
      ) : arrayForm === "Table" ? (
        <Table sheet={sheet} hasAllDigits={hasAllDigits} />
      ) : arrayForm === "Plot" ? (
        <Plot {...{ matrix, statistics }} />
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
