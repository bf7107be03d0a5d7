/* compare_commands.h: what the other commands need of comparisons at the prompt. */
#pragma once

#include "front_end/session/commands.h"

extern const RkDebugCommand rk_compare_commands[];

RkComparing *rk_comparing_new(void);
void rk_comparing_free(RkComparing *comparing);

/** Tests whether lines are part of a `build` or `decomposition`, until `end`. */
bool rk_comparing_is_in_block(const RkComparing *comparing);
bool rk_comparing_take_line(const RkInvocation *call, GError **error);

/** These serve `set error WORDS`, `info script WORDS`, and `start $NAME` if that names a script. */
bool rk_set_tolerance(const RkInvocation *call, const char *words, GError **error);
bool rk_tell_of_script(const RkInvocation *call, const char *words, GError **error);
bool rk_is_script(const RkSession *session, const char *name);
bool rk_start_script(const RkInvocation *call, GError **error);
