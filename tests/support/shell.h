/* shell.h: commands and scratch folders for tests. Any failure fails the test. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** What a finished command left. */
typedef struct {
    int status; /* As a shell gives it: 128 plus the number of a fatal signal. */
    char *out, *err;
} Output;

void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/**
 * Starts GLib's test framework, moves into a new scratch folder, and sets for commands:
 *   $RANKLE    the program        $BUILD  the build folder
 *   $TESTS     the tests' sources $FIXTURES  the fixtures' sources
 * and what Open MPI needs to run as root, on few cores, without spinning.
 */
void suite_init(int *argc, char ***argv);

/** Returns main's status. However the tests end, their processes and scratch folder go too. */
int suite_run(void);

/**
 * Tests whether we are root. If not, it skips the running test, or outside a test the whole
 * program. scripts/skipped-tests lists these. @reason continues "needs root ...".
 */
bool suite_has_root(const char *reason);

/** Tests whether we may serve a file system by /dev/fuse. If not, it skips the running test. */
bool suite_has_fuse(void);

/** Converts what wait() gives. */
int shell_status(int wait_status);

/** Runs a bash command, with no stdin and a deadline of five minutes. */
Output *shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** Runs a bash command that must succeed, and returns its stdout. */
char *shell_output(const char *format, ...) G_GNUC_PRINTF(1, 2);

/** Runs a bash command that must succeed. */
#define shell_ok(...) g_free(shell_output(__VA_ARGS__))

/** Returns what `jq -rc` makes of the JSON @file, without the last line end. */
char *jq(const char *file, const char *filter);

/** Returns the monotonic time at which a test gives up waiting. */
gint64 test_deadline_us(void);

/** Polls until @condition holds. For states that no event announces. */
#define await(condition)                                                                           \
    for (gint64 await_deadline_us = test_deadline_us(); !(condition); g_usleep(5000)) {            \
        if (g_get_monotonic_time() > await_deadline_us) {                                          \
            g_error("%s: gave up waiting for %s", G_STRLOC, #condition);                           \
        }                                                                                          \
    }

#define assert_contains(text, part) check_contains(G_STRLOC, (text), (part), true)
#define assert_lacks(text, part) check_contains(G_STRLOC, (text), (part), false)
#define assert_matches(text, regex) check_matches(G_STRLOC, (text), (regex))
#define assert_jq(file, filter, expected) check_jq(G_STRLOC, (file), (filter), (expected))
void check_jq(const char *where, const char *file, const char *filter, const char *expected);
void check_contains(const char *where, const char *text, const char *part, bool wanted);
void check_matches(const char *where, const char *text, const char *regex);
