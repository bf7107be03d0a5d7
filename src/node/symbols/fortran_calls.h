/* fortran_calls.h: finds CALL statements in the text of a Fortran procedure, in either form. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t line;     /* Its first. */
    bool follows_last; /* No branch or label lies between the one before it and this one. */
} RkFortranCall;

/** Tests whether the statement @text is the head of a program or a procedure. */
bool rk_fortran_is_head(const char *text);

/**
 * Returns the RkFortranCalls of the subroutine @name in the procedure whose head is on line @head
 * of
 * @source, without those in the procedures that it contains. Sets *@end to its last line.
 */
GArray *rk_fortran_find_calls(const char *source, uint32_t head, const char *name, uint32_t *end);
