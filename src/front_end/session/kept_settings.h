/* kept_settings.h: the commands with which the user has changed gdb itself, such as `set print
 * pretty` and `handle`. They are kept for the next run's gdbs, and for a saved session. */
#pragma once

#include "front_end/session/session.h"

typedef struct {
    char *line;
    RkSelection *ranks; /* NULL for all. */
} RkKeptSetting;

bool rk_is_kept_setting(const char *line);

/** Returns an empty list of RkKeptSetting, oldest first. */
GPtrArray *rk_kept_settings_new(void);

/** Copies @line and @ranks. */
void rk_kept_settings_add(GPtrArray *settings, const char *line, const RkSelection *ranks);

/** Gives @settings to the new gdbs of @app. Adds only their errors to @answers. */
void rk_kept_settings_apply(const GPtrArray *settings, RkApp *app, RkAnswers *answers);
