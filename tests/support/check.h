/* check.h: runs `rankle check`, and compares its findings with marks in a fixture's source. */
#pragma once

#include "support/shell.h"

#define CHECK "\"$RANKLE\" check --dir out "
#define CHECKED "out/report.json"

/** Runs `rankle check` with these arguments, asserts its @status, and returns its stderr. */
char *check(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define check_ok(...) g_free(check(__VA_ARGS__))

/**
 * Returns a line for each finding in the report @file: its kind, its ranks, its place, and
 * "ROLE=PLACE" for each related stack that has a role. A place is the MARK of its line's comment
 * "at: MARK", or "?".
 */
char *list_findings(const char *file);

#define assert_findings(expected)                                                                  \
    G_STMT_START                                                                                   \
    {                                                                                              \
        g_autofree char *listed_findings = list_findings(CHECKED);                                 \
        g_assert_cmpstr(listed_findings, ==, (expected));                                          \
    }                                                                                              \
    G_STMT_END
