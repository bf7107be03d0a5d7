/* unfinished_lines.h: in a block, what `printf` prints without a newline waits for the rest of the
 * rank's line. So a loop can print a row of numbers, as in gdb. */
#pragma once

#include "front_end/commands/invocation.h"

/**
 * Returns @line with a mark at the end of what it prints, since the nodes drop white space there;
 * or NULL if it is no `printf` or `echo` whose text is to be joined.
 */
char *rk_unfinished_lines_mark(const RkSession *session, const char *line);

/** Turns the @answers to such a line into whole lines, and keeps the rest. */
void rk_unfinished_lines_join(RkSession *session, RkAnswers *answers);

/** Moves those of @answers, which are values, to the lines that their ranks have begun. */
void rk_unfinished_lines_add_values(RkSession *session, RkAnswers *answers);

/** Tests whether the lines of a rank can go on after it has run @line. */
bool rk_unfinished_lines_outlast(const RkSession *session, const char *line);

/** Ends the lines of @ranks, or with NULL of all, and adds them to @answers. */
void rk_unfinished_lines_end(RkSession *session, const RkSelection *ranks, RkAnswers *answers);
