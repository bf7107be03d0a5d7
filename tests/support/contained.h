/* contained.h: what Rankle must say of two ranks of fixtures/contained.c, in any container. */
#pragma once

#include "support/hang_job.h"

#define CONTAINED_APP "/inside/bin/app"

/** Options of `rankle debug` for the scenario "finish". */
#define CONTAINED_SESSION                                                                          \
    "--batch -ex 'break scale if factor == 2' -ex continue -ex 'print *value' -ex list "           \
    "-ex 'finish' -ex continue"

/** These two take `rankle run --dir out` with the scenario of that name. */
void assert_contained_deadlock(const Output *job);
void assert_contained_crash(const Output *job);

/** Takes the output of CONTAINED_SESSION. */
void assert_contained_session(const Output *session);

/** Reads the core of the crash, after the container has gone. @rankle is the program's command. */
void assert_contained_core(const char *rankle);
