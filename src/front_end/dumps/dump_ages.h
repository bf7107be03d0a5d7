/* dump_ages.h: which of a job's dumps were taken too early to be compared with the others. */
#pragma once

#include "front_end/dumps/flight_dump.h"

typedef struct {
    RkRankSet *of_earlier_run; /* They had completed collectives that others enqueued much later. */
    RkRankSet *overtaken;      /* Others have completed a collective that they had not enqueued. */
    /* Their files are older than the next collective of a group, of which they so tell nothing. */
    RkRankSet *early;
} RkDumpAges;

/** Compares @dumps, which go by rank and may be NULL. Gives the groups of the early ones a gap. */
RkDumpAges rk_dump_ages_find(const GPtrArray *dumps);
void rk_dump_ages_clear(RkDumpAges *ages);

/** Returns the longest time for which an operation can have been pending when its dump was written;
 * 0 if none was pending, and INT64_MAX if that is not known or one has failed. */
int64_t rk_dumps_longest_wait_us(const GPtrArray *dumps);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkDumpAges, rk_dump_ages_clear)
