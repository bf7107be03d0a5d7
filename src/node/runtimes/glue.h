/* glue.h: frames that only carry a call from one language or layer to another. */
#pragma once

#include "common/model/frame.h"

typedef struct RkGlue RkGlue;

/** Has the built-in rules, and those in $RANKLE_GLUE or else ~/.config/rankle/glue. */
RkGlue *rk_glue_new(void);
void rk_glue_free(RkGlue *glue);

/** Returns what is wrong with the user's file, or NULL. Its other rules still apply. */
const char *rk_glue_problem(const RkGlue *glue);

/** Sets the glue flag of those @frames that a rule names. CPython is in the module @interpreter,
 * which is interned or NULL. */
void rk_glue_mark(RkGlue *glue, GArray *frames, const char *interpreter);
