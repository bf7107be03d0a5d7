/* expression.h: turns an expression of the user's into one that gdb evaluates as it was meant.
 *
 * In turn, it gets the rank's own variables (convenience.h), Fortran's names as the compiler has
 * resolved them (fortran_names.h), a check for a function in a number's place
 * (function_operands.h), and the results of the array functions (array_calls.h).
 *
 * An error's message stands in for one of gdb's, and may be one. */
#pragma once

#include "node/arrays/array.h"
#include "node/backend/breakpoint_ops.h"
#include "node/backend/command_outcome.h"
#include "node/gdb/inferior_commands.h"

typedef struct {
    RkInferior *inferior;
    int thread, level;     /* The frame. With the thread 0, the selected one. */
    bool forbids_calls;    /* Of the program's functions, by the arguments of an array function. */
    bool is_kept;          /* By gdb, for a watchpoint. */
    bool is_for_any_frame; /* As under `frame apply`, so nothing of the selected one is used. */
    RkOutcome *outcome;    /* As rk_convenience_rewrite() takes it. */

    bool is_fleeting; /* Is set if the result holds values of this moment. */
} RkExpressionUse;

/** Returns @text as gdb must be given it, or NULL. May wait for gdb. */
char *rk_expression_prepare(RkExpressionUse *use, const char *text, GError **error);

/**
 * The same for a breakpoint's condition at @location, where no thread need be. With @is_kept, gdb
 * will test the result itself. Otherwise that only serves to have gdb check its names and syntax.
 */
char *rk_expression_prepare_at(RkInferior *inferior, const RkBackendLocation *location,
                               bool is_kept, const char *text, GError **error);

/**
 * If @text selects from each element of a slice, as `m[1..2][3..4]` and `cells(:)%mass` do, which
 * gdb cannot, sets @array to where those numbers lie. Returns false for any other, or sets @error.
 */
bool rk_expression_locate_selection(RkInferior *inferior, const char *text, RkArray *array,
                                    GError **error);

/** Returns the arguments of a `watch` command as gdb must be given them, or NULL. */
char *rk_expression_prepare_watch(RkInferior *inferior, const char *text, GError **error);
