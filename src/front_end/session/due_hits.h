/* due_hits.h: the stops at breakpoints whose commands have yet to run.
 *
 * Such a hit stays among the session's changes until commands/hit_commands.c takes it. Until then
 * its rank counts as running, since the user has not seen it stop. */
#pragma once

#include "front_end/session/session.h"

/** Returns the ranks that have such a hit. */
RkSelection *rk_due_hits_list_ranks(const RkSession *session);

bool rk_session_has_due_hits(const RkSession *session);

/** Returns until when an idle face may wait: @deadline_us, or 0 if there are such hits. */
int64_t rk_due_hits_limit_wait(const RkSession *session, int64_t deadline_us);

/** Returns those of @ranks that run, or have such a hit. */
RkSelection *rk_session_list_busy(const RkSession *session, const RkSelection *ranks);

/** Returns those of @ranks that can be resumed without skipping a breakpoint's commands. */
RkSelection *rk_session_list_resumable(const RkSession *session, const RkSelection *ranks);

/** Takes all changes out of the session, but for such hits. */
RkAnswers *rk_session_take_plain_changes(RkSession *session);

/** Hits that have the same commands. */
typedef struct {
    RkAnswers *stops;
    RkSelection *ranks;
    char **commands; /* Of all breakpoints that were hit at once, without `silent`. */
    bool is_silent;  /* All of those breakpoints are. */
} RkDueHits;

/** Takes the oldest hit, and all like it. Returns all zeros if there is none. */
RkDueHits rk_due_hits_take(RkSession *session);
void rk_due_hits_clear(RkDueHits *hits);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkDueHits, rk_due_hits_clear)
