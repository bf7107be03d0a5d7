/* watch_state.h: what the front end keeps of the jobs that it watches. watch.h has the calls. */
#pragma once

#include "common/protocol/watch_messages.h"
#include "front_end/agents/request.h"
#include "front_end/verdict/hang_watch.h"

/** How long an agent may go without a message. One process's debug files may take that long to
 * load. */
#define RK_AGENT_PATIENCE_US (2 * G_TIME_SPAN_MINUTE)

typedef struct RkWatch RkWatch;

typedef struct {
    RkWatch *watch;
    const char *id;         /* Interned. */
    GHashTable *placement;  /* The ranks that were alive when each node last answered. */
    GHashTable *rosters;    /* For each RkNode, the roster_us of what @placement has from it. */
    RkJobLauncher launcher; /* As this host's agent sees it, or failing that another's. */
    bool is_launcher_local;
    bool has_lost_node;
    bool is_parallel, has_failed;
    bool in_mpi; /* A rank is between MPI_Init and MPI_Finalize, and its calls are recorded. */
    bool has_sleeper, has_groups; /* As in RkJobProgress. */
    RkHangWatch *hang;            /* Up to its failure, */
    RkHangWatch *aftermath;       /* and from then on. */
    int64_t io, io_changed_us;
    int64_t quiet_us; /* For how long it has made no progress. */

    /* Kept by hang_check.c. */
    int64_t last_standstill_us;
    int64_t last_look_us; /* How long it had been quiet when a sleeper last had it sampled. */
    bool is_reported, is_proven, is_loss_reported, is_mistake_reported, is_lingering_reported;
} RkJobHistory;

struct RkWatch {
    RkAgents *agents;
    char *address, *ticket_path; /* For the variables of common/rank_interface/link.h. */
    char *gpu_folder;            /* For the dumps that the job is to write on each host, or NULL. */
    GPtrArray *jobs;             /* RkJobHistory of those that were live in the last round. */
    GHashTable *failed_jobs;     /* Their interned ids. */
    const char *raised_job;      /* The last one that was held at an uncaught exception. */
    const char *slurm_job;       /* The last one in which agents were started. */
    RkProgress progress;         /* Shown while agents are started. */
    bool is_debugger;            /* For `rankle debug`. */
    bool had_debugger;           /* A debugger had ranks between the last two rounds. */
    int64_t round_start_us, round_end_us; /* Of the last round. */
    int64_t answered_us;                  /* The last round that was completed. */
    RkLock jobs_lock;
    struct RkKeyFile *key_file; /* Set once it is written to @ticket_path. */
};
