/* output.h: where and in what format a command writes its report. */
#pragma once

#include "front_end/render/render.h"

#include <stdio.h>

typedef struct {
    char *format_name, *path;
    gboolean all_frames;
    const RkFormat *format; /* Set by rk_output_check(). */
    GOptionEntry entries[4];
} RkOutput;

/** Makes @output's entries the options that fill it. */
void rk_output_init(RkOutput *output);
void rk_output_clear(RkOutput *output);

/** Checks the options, before any work is done. */
bool rk_output_check(RkOutput *output, GError **error);

/** Fails if the file of -o is one of @inputs, by any name. */
bool rk_output_check_inputs(const RkOutput *output, const char *const *inputs, GError **error);

bool rk_output_write_report(const RkOutput *output, const RkReport *report, GError **error);
bool rk_output_write_text(const RkOutput *output, const char *text, GError **error);

/** Returns colour and width as suit @stream, and the user's NO_COLOR and COLUMNS. */
RkRenderOptions rk_output_terminal_options(FILE *stream);

/** Both write to stderr, for a command whose stdout is the job's. */
void rk_output_show_report(const RkReport *report);
void rk_output_say(const char *sentence);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkOutput, rk_output_clear)
