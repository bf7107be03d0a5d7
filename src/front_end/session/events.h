/* events.h: hands a face what has happened unasked: stops, ends, tracepoints' hits and waits. */
#pragma once

#include "front_end/session/session.h"

/** Moves the session's events into @answers, followed by the displays of the ranks that have
 * stopped. The hits of due_hits.h are left. */
void rk_take_events(RkSession *session, RkAnswers *answers);

/** The same with @changes in place of the session's changes of state. */
void rk_take_log_and_stops(RkSession *session, RkAnswers *changes, RkAnswers *answers);

/**
 * For a face to call whenever it is idle. Adds the events, once the other ranks have had a moment
 * to stop too; or whom running ranks wait for, if that has changed. Returns whether it has added
 * ranks that have stopped or ended.
 */
bool rk_gather_events(RkSession *session, RkAnswers *answers);

/** Takes the log ahead of the other events if traces come in bulk, since those hold up their ranks,
 * or if it says that a breakpoint slows the run. */
void rk_take_bulk_traces(RkSession *session, RkAnswers *answers);
