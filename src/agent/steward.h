/* steward.h: gives one job's ranks to gdb, where a run's agent would trace them. */
#pragma once

#include "agent/connection.h"
#include "agent/inspection.h"
#include "agent/rank_links.h"
#include "gdb/crew.h"

typedef struct {
    RkCrew *crew;
    RkInspector *inspector;
    RkRankLinks *links;
    bool is_launch;
    pid_t launch; /* What the front end has started on this host, or 0. */
    uint64_t launch_ticks;
    char *job; /* Its id; NULL until the first rank has come. */
    uint32_t size;
    json_t *arguments;      /* Those of the first rank. */
    RkStacksRequest *cores; /* Set if the job is only core files. */
    int loan;               /* See loans.h. */
    int64_t check_at_us;
    const char *program; /* Of the launched job's first rank. Interned. */
    bool has_seen_rerun; /* The launch has started that again, and the front end is to be told. */
} RkSteward;

/** Takes over @inspector's way of copying threads. */
RkSteward *rk_steward_new(const char *debugger, bool is_launch, RkInspector *inspector,
                          RkRankLinks *links);

void rk_steward_free(RkSteward *steward);

/** Deals with the greeting @call, and returns true, if a rank's worker process has made it. */
bool rk_steward_take_child(RkSteward *steward, RkLinkCall *call);

/** Deals with the @call of @process, which it may hold. */
void rk_steward_take_call(RkSteward *steward, RkWatched *process, RkLinkCall *call);

bool rk_steward_attach(RkSteward *steward, const json_t *request, GError **error);

/** Acts on what the gdbs have said. Returns a "steered" message, or NULL if there is no news. */
json_t *rk_steward_tick(RkSteward *steward);

/** Returns when the next tick is due, if no gdb speaks before. */
int64_t rk_steward_deadline_us(const RkSteward *steward);
