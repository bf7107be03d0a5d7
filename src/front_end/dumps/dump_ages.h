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

/** How long operations had been pending when their dumps were written, by the files' times. */
typedef enum {
    RK_WAITS_NONE,
    RK_WAITS_BRIEF, /* No longer than is usual between the rank's operations. */
    RK_WAITS_MAY_LAST,
    RK_WAITS_FAILED,
} RkDumpWaits;

/** Returns the last of those that holds for one of @dumps. If the job @seems_healthy otherwise,
 * a wait of a second or two is brief at any pace. */
RkDumpWaits rk_dumps_rate_waits(const GPtrArray *dumps, bool seems_healthy);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkDumpAges, rk_dump_ages_clear)
