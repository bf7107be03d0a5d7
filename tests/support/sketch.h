/* sketch.h: reports made up from a few words, for the pure functions of the model. */
#pragma once

#include "common/model/report.h"

/** Returns the set that @text must be. */
RkRankSet *sketch_ranks(const char *text);

/**
 * Returns the main thread of @ranks in the program "app". @frames is like "main:9 solve:20
 * MPI_Recv poll": a name with a line is in app.c, and any other in MPI or in the C library.
 */
RkStack *sketch_stack(const char *ranks, const char *frames);

/** Returns a report on one host from lines of "RANKS FRAMES", as large as its ranks need. */
RkReport *sketch_report(const char *lines);
