/* unlogged_input.h: what a program may take in without any call, so that no log can have it. */
#pragma once

#include <glib.h>

/**
 * Searches @program and its libraries, apart from the system's and MPI's. Returns a clause such as
 * "has code that ..." for each kind of input, in a list that owns them.
 */
GPtrArray *rk_unlogged_input_describe(const char *program);
