/* replay_text.h: the words for recording and replaying. */
#pragma once

#include "common/model/replay_stop.h"
#include "node/patcher/outside_input.h"

/** Returns what comes before the call and its place, such as "Diverged from the record". */
const char *rk_replay_stop_title(const RkReplayStop *stop);

/** Appends what differs and the likely reason, each after a newline. @stop may be NULL. */
void rk_replay_stop_append(GString *text, const RkReplayStop *stop);

/** Returns what a rank does, and what follows for its replay, as in "starts threads. If ...". */
char *rk_log_limit_describe(RkLimitKind kind, const char *name);

/** The same for an instruction in @function of @file. @function is NULL if it has no name. */
char *rk_outside_input_describe(RkInputKind kind, const char *function, const char *file);

/** Returns why recording has stopped early, as in "at --max-size"; NULL if it has not. */
const char *rk_log_end_describe(RkLogEnd end);
