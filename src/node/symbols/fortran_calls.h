/* fortran_calls.h: finds CALL statements in the text of a Fortran procedure, in either form, and
 * the constructs that they stand in. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t first, last;
} RkLineRange;

typedef struct {
    RkLineRange lines;
    /* The lines that gfortran may give it in place of its own: those of the condition around it, of
     * the last statement of the loop around it, or of the procedure's head. */
    RkLineRange inherited;
    uint32_t branch; /* Equal for statements that stand directly in one branch of one construct. */
} RkFortranCall;

/**
 * Returns the RkFortranCalls of the subroutine @name in the procedure whose head ends on line @head
 * of @source, without those in the procedures that it contains.
 */
GArray *rk_fortran_find_calls(const char *source, uint32_t head, const char *name);

static inline bool rk_line_range_has(RkLineRange range, uint32_t line)
{
    return range.first <= line && line <= range.last;
}
