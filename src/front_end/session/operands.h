/* operands.h: the two sides of a comparison, as stopped ranks have them. */
#pragma once

#include "front_end/compare/values.h"
#include "front_end/session/comparison_notes.h"
#include "front_end/session/session.h"

typedef struct {
    RkApp *app;
    const RkRankSet *ranks;
    const char *expression;
    RkLayout layout;
    bool is_read_only;       /* The expression is refused if it would change the program. */
    RkThreadChoice *threads; /* One thread for each rank; or NULL for the selected ones. */
} RkOperand;

/**
 * Fills in @difference if their values differ. Data that are left out, which makes the result
 * incomplete, go to @omitted. What else the user should know goes to @notes (see
 * comparison_notes.h). Fails if an expression is wrong, or the values cannot be compared.
 *
 * An element of a slice is named by its subscripts in the array that the slice is cut from.
 */
bool rk_operands_compare(const RkOperand operands[2], RkTolerance tolerance,
                         RkDifference *difference, GPtrArray *omitted, GPtrArray *notes,
                         GError **error);

/** Steps those of @part that are on the heading of a Fortran procedure, where the bounds of its
 * arrays are not yet set, to its first statement. */
void rk_enter_procedures(RkSession *session, const RkAppRanks *part);
