/* coroner.h: decides which ending is a job's first failure, and records the job at that moment. */
#pragma once

#include "agent/inspection.h"

/** A program that ended badly under a script. It counts only if the script then gives up. */
typedef struct {
    RkReport *report; /* NULL if there is none. */
    char *job;
    pid_t script;
    int status;
    bool needs_status; /* It counts only if the launch ends with @status. */
} RkSuspicion;

typedef struct {
    RkInspector *inspector;
    RkSuspicion suspicion;
    int64_t oom_kills[2]; /* At the last two ticks, the older first. */
    bool has_reported;
} RkCoroner;

void rk_coroner_init(RkCoroner *coroner, RkInspector *inspector);
void rk_coroner_clear(RkCoroner *coroner);

/** Call about twice a second, so that an OOM kill can be told from an old one. */
void rk_coroner_tick(RkCoroner *coroner);

/**
 * Examines the inspector's dying process. Returns NULL if there is nothing to tell. After the job's
 * first failure, a report has only the failure, marked as later.
 */
RkReport *rk_coroner_examine(RkCoroner *coroner);

/** Returns the report on @job, which has not failed, and is being ended for @failure's reason. */
RkReport *rk_coroner_examine_termination(RkCoroner *coroner, RkWatchedJob *job, RkFailure failure);

/** Returns the suspicion that explains why the launch ended with @status, or NULL. */
RkReport *rk_coroner_conclude(RkCoroner *coroner, int status);
