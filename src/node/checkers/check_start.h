/* check_start.h: the command line and environment with which a rank starts under its checker. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** How one rank is to be started. */
typedef struct {
    GPtrArray *prefix;  /* The words that go before the program's own. Owned. */
    char **environment; /* Owned. */
    char **tool_args;
    const char *stem;           /* The path of its logs, less an ending. */
    const char *library_folder; /* Where Rankle's own libraries are. */
    const char *job_key;        /* See rk_identity_job_key(). */
} RkCheckStart;

/** Adds to the prefix those of the space-separated @options that the user's do not name. */
void rk_check_start_add_options(RkCheckStart *start, const char *options);

/** Adds the option @name for the log with @ending, and then the user's options. */
void rk_check_start_add_log(RkCheckStart *start, const char *name, const char *ending);

/** Has the rank preload Rankle's own @library, and tells that where to write its log. */
void rk_check_start_preload(RkCheckStart *start, const char *library);

/** Fails if one of @tool_args matches @patterns, which are the options that Rankle must set. */
bool rk_tool_args_avoid(char **tool_args, const char *patterns, GError **error);
