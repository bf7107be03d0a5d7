/* read_only_scope.h: evaluating native code's expressions so that they cannot change the program.
 * For Python's, see rank/preload/python_watch.py. */
#pragma once

#include "node/backend/pool.h"

typedef struct {
    RkInferior *inferior; /* One of the debugger's; NULL if nothing has begun. */
} RkReadOnlyScope;

/**
 * Keeps the debugger of @inferiors from calling and writing, until the scope ends. Those in which
 * @expression would change something even so get a refusal in @answers, and are taken off the list.
 */
RkReadOnlyScope rk_read_only_scope_begin(GPtrArray *inferiors, const char *expression,
                                         RkAnswers *answers);

void rk_read_only_scope_end(RkReadOnlyScope *scope);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkReadOnlyScope, rk_read_only_scope_end)
