/* steer.h: a session of `rankle debug`, driven through its stdin and its JSON lines. */
#pragma once

#include "support/job.h"

/** Starts `rankle debug ARGUMENTS`. The job's output, and the first stop, go to the file "stderr".
 */
Job *steer_start(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** Runs a command. Returns a line "[RANKS] TEXT" for each result, with "!" before a failed one. */
char *steer(Job *session, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Returns "FILE:LINE" for the fixture's line that ends in "at: @mark". Interned. */
const char *place(const char *file, const char *mark);

/**
 * Follows the section @heading of docs/guide/python.md in a copy of examples/: compiles as it says,
 * and types its commands at `rankle debug -- @launch`. The answers must be the page's; "..." is any
 * lines.
 */
void assert_walk_through(const char *heading, const char *launch);

#define assert_steer(session, regex, ...)                                                          \
    do {                                                                                           \
        g_autofree char *steer_reply = steer((session), __VA_ARGS__);                              \
        assert_matches(steer_reply, (regex));                                                      \
    } while (0)

/** For a command whose whole reply is known. */
#define assert_reply(session, expected, ...)                                                       \
    do {                                                                                           \
        g_autofree char *steer_reply = steer((session), __VA_ARGS__);                              \
        g_assert_cmpstr(steer_reply, ==, (expected));                                              \
    } while (0)
