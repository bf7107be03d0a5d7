// Which line the source view shows, and which ranks are marked in it. Each tab has its own.
import { useEffect } from "preact/hooks";
import { groupsOf } from "./groups";
import type { RanksAtLine, SessionSummary } from "./messages";
import { parseRanks } from "./rankSets";
import { note, type Place, session, update } from "./session";
import { loadFromTab, saveInTab } from "./tabStorage";

function searchGroups(): Place | undefined {
  const { apps, focus } = session.state;
  for (const { app, inFocus, members, file, line } of groupsOf(session.state)) {
    if (!inFocus) continue;
    const frames = apps.find(({ name }) => name === app)?.frames ?? [];
    const focused = frames.length > 0 && focus && new Set(parseRanks(focus[app]));
    const own = new Set(frames.length > 0 ? members : []);
    const frame = frames.find(
      (frame) =>
        frame.file &&
        parseRanks(frame.ranks).some((rank) => own.has(rank) && (!focused || focused.has(rank))),
    );
    const place = frame ?? { file, line };
    if (place.file) return { file: place.file, line: place.line ?? 1 };
  }
  return undefined;
}

let known: { state?: SessionSummary; place?: Place } = {};

/** Returns where the most interesting group of ranks in focus is, in the frame that is selected. */
export function findSelectedPlace(): Place | undefined {
  if (known.state !== session.state) known = { state: session.state, place: searchGroups() };
  return known.place;
}

/** Scrolls the source to that place, even if it was there before. */
export function showSelectedPlace(): void {
  const place = findSelectedPlace();
  if (place) update({ place: { ...place } });
}

/** Opens the source at the first of `lines`, and marks their ranks until any rank is resumed. */
export function showRanks(app: string, lines: RanksAtLine[]): void {
  const [place] = lines;
  if (!place) return;
  update({ place, marked: { app, lines, resumes: session.state.resumes } });
  note({ view: "Source" });
}

export function markedRanks(): typeof session.marked {
  return session.marked?.resumes === session.state.resumes ? session.marked : undefined;
}

// The stop that the view has followed last.
let followed = "";

/** Takes up the place from before a reload. */
export function restorePlace(): void {
  const saved = loadFromTab<typeof session & { followed: string }>("place");
  [session.place, session.marked, followed] = [saved.place, saved.marked, saved.followed ?? ""];
}

/** Moves the source view at each stop, and whenever other ranks or another frame are chosen. */
export function useFollowing(): void {
  const selected = findSelectedPlace();
  const stop = JSON.stringify([selected, session.state.resumes]);
  useEffect(() => {
    if (selected && stop !== followed) {
      followed = stop;
      update({ place: selected });
    }
  }, [stop]);
  const { place, marked } = session;
  useEffect(() => saveInTab("place", { place, marked, followed }), [place, marked]);
}
