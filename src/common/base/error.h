/* error.h: Rankle's error domain. A message says what failed, on what, and the remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define RK_ERROR (rk_error_quark())

typedef enum {
    RK_ERROR_USAGE,   /* The user asked for something malformed or impossible. */
    RK_ERROR_TARGET,  /* The job is missing or cannot be read. */
    RK_ERROR_FORMAT,  /* A file or message is damaged. */
    RK_ERROR_SYSTEM,  /* A system call failed. */
    RK_ERROR_TIMEOUT, /* A deadline passed. */
    RK_ERROR_ABSENT,  /* The job is not on this host, but may be on others. */
} RkErrorCode;

GQuark rk_error_quark(void);

/** Sets @error and yields false, so that a failure takes one statement. */
#define rk_fail(error, code, ...) (g_set_error((error), RK_ERROR, (code), __VA_ARGS__), false)

/** Sets an RK_ERROR_SYSTEM of the formatted text, a colon and errno's text. Returns false. */
bool rk_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
