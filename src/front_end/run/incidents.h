/* incidents.h: a run's failures and hangs. Each is saved at once, and may be shown later, so that
 * the launcher's own messages do not bury it. */
#pragma once

#include "front_end/storage/run_folder.h"
#include "front_end/watch/watch.h"

/** How a run writes to the user. None of these may write to stdout, which is the job's. */
typedef struct {
    void (*show_report)(const RkReport *report);
    void (*say)(const char *sentence);
    RkProgress progress;
} RkRunOutput;

typedef struct {
    RkRunOutput output;
    RkRunFolder folder;
    uint32_t cores_left;
    const char *launch_line; /* For the reports. */

    /* The last incident. */
    RkReport *report;   /* NULL if there has been none. */
    const char *job;    /* Interned, as is each job id in this file. */
    int64_t show_at_us; /* 0 once it has been shown. */
    GError *save_error;
    uint32_t n_cores;
    bool was_job_ended; /* By Rankle. */

    /* The last MPI_Abort with code 0, or NULL; and whether the launch was that job's launcher. */
    RkReport *deliberate;
    bool is_deliberate_of_launch;
} RkIncidents;

void rk_incidents_clear(RkIncidents *incidents);

/** Takes and saves @report on @job. It is due to be shown after @delay_us. */
void rk_incidents_add(RkIncidents *incidents, const char *job, RkReport *report, int64_t delay_us);

/** Returns the node of @rank in the last incident. */
RkNode *rk_incidents_find_node(const RkIncidents *incidents, const RkAgents *agents, uint32_t rank);

/** Has the agent write the cores for the last incident. */
void rk_incidents_write_cores(RkIncidents *incidents, RkWatch *watch);

/** Adds @failure of @job to the last incident, if that is the job's. */
void rk_incidents_add_later(RkIncidents *incidents, const char *job, const RkFailure *failure);

/** Shows the last incident, if that is due. */
void rk_incidents_show_due(RkIncidents *incidents);

/**
 * Takes the @report on a job that ended itself with success. It becomes an incident only if
 * @is_of_launch, and the launch then gives another status.
 */
void rk_incidents_add_deliberate(RkIncidents *incidents, RkReport *report, bool is_of_launch);

/**
 * Saves and shows what remains to be said of a launch that ended with @wait_status. Returns whether
 * the launch recovered from its last incident.
 */
bool rk_incidents_finish(RkIncidents *incidents, const RkLaunchSummary *summary, int wait_status);

void rk_incidents_say(const RkIncidents *incidents, const char *format, ...) G_GNUC_PRINTF(2, 3);
