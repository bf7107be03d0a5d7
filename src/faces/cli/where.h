/* where.h: the options that name a job on other hosts, and the progress of waiting for those. */
#pragma once

#include "front_end/agents/job_search.h"

typedef struct {
    RkJobLocation where; /* Set by rk_where_options_check(). */
    char *hosts;
    GOptionEntry entries[3];
} RkJobLocationOptions;

/** Makes @options' entries the options that fill it. */
void rk_where_options_init(RkJobLocationOptions *options);
void rk_where_options_clear(RkJobLocationOptions *options);

/** @targets are the command's other arguments. */
bool rk_where_options_check(RkJobLocationOptions *options, char **targets, GError **error);

/** Starts as zeros. */
typedef struct {
    int64_t show_at_us;
    bool is_shown;
} RkProgressLine;

/** Returns a callback that keeps @line up to date during a long wait, if stderr is a terminal. */
RkProgress rk_progress_line_use(RkProgressLine *line);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkJobLocationOptions, rk_where_options_clear)
