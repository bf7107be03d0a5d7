/* launch_options.h: gdb4hpc's spellings of the options of `launch`. */
#pragma once

#include <glib.h>

/**
 * Returns the @arguments of `launch` with the application's name first, with long options in place
 * of short ones, and without those that Rankle does not need. Fails for one that it cannot serve.
 *
 * A short option after the program's name is the program's own, except -a or -g with a value in
 * quotes. That is how gdb4hpc's users write them.
 */
char *rk_launch_options_spell_out(const char *arguments, GError **error);
