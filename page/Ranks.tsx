// The ranks by state and place, and the named sets.
import { Fragment, type JSX } from "preact";
import { Grid } from "./Grid";
import { groupsOf } from "./groups";
import { spell } from "./rankSets";
import { act, session } from "./session";
import { Field, focusOn, GroupBadge } from "./widgets";

const MAX_GROUPS = 24;

export function Ranks(): JSX.Element {
  const { apps, sets, focus } = session.state;
  const groups = groupsOf(session.state);
  const total = apps.reduce((sum, app) => sum + app.size, 0);
  return (
    <section class="ranks">
      <div class="bar">
        <h2>
          {total.toLocaleString("en")} {total === 1 ? "rank" : "ranks"}
        </h2>
      </div>
      <div class="body">
        {apps.map((app) => (
          <Fragment key={app.name}>
            {apps.length > 1 && <h3>${app.name}</h3>}
            <Grid app={app} />
          </Fragment>
        ))}
        {groups.slice(0, MAX_GROUPS).map((group) => (
          <button
            class={group.inFocus ? "row group" : "row group out"}
            title={group.title}
            onClick={() => focusOn(group.app, group.ranks)}
          >
            <GroupBadge group={group} />
            <span>{group.title}</span>
          </button>
        ))}
        {groups.length > MAX_GROUPS && (
          <p class="faint">{groups.length - MAX_GROUPS} more groups</p>
        )}
        <div class="sets">
          {Object.entries(sets).map(([name, ranks]) => (
            <button title={spell(ranks)} onClick={() => act("focus_on_set", { name: `$${name}` })}>
              ${name}
            </button>
          ))}
          {focus && (
            <Field
              hint="Name this focus"
              enter={(name) => act("name_focus", { name: `$${name.replace(/^\$/, "")}` })}
            />
          )}
        </div>
      </div>
    </section>
  );
}
