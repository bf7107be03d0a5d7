/* without_process.h: what a rank that has ended can still be asked.
 *
 * gdb would read the program's variables from the executable then, and so give their first values
 * as if they were the last. */
#pragma once

#include <stdbool.h>

/** Tests whether @text, which may begin with a /FORMAT, has only constants and "$" variables. */
bool rk_expression_needs_no_process(const char *text);

/** Tests whether gdb's command @line only prints texts, or deals with such expressions. */
bool rk_command_needs_no_process(const char *line);
