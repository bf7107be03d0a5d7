/* duration.h: times as users write them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/** Parses "500ms", "2s", "1.5m", "1h" or bare seconds. Fails with RK_ERROR_USAGE. */
bool rk_duration_parse(const char *text, int64_t *duration_us, GError **error);

/** Returns "250 ms", "12 s", "5 min" or the like, rounded for reading. */
char *rk_duration_format(int64_t duration_us);
