#include "node/watch/job_rounds.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/stacks/site_reader.h"
#include "node/watch/group_rounds.h"
#include "node/watch/ledger_tracker.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CHILD_DEPTH 8

typedef struct {
    RkLedgerTracker *tracker; // Up to the job's failure, so that it keeps who was waiting for whom.
    RkJobRoster *roster;
    int64_t roster_us, round_us;
    RkGroupIo io;
} Job;

struct RkJobRounds {
    GHashTable *jobs;         // Job, by interned id.
    int64_t start_us, own_us; // When the last round began, and this host's wall clock in it.
};

static void job_free(gpointer data)
{
    Job *job = data;
    rk_ledger_tracker_free(job->tracker);
    rk_schema_free(&rk_job_roster_schema, job->roster);
    g_free(job);
}

RkJobRounds *rk_job_rounds_new(void)
{
    RkJobRounds rounds = {g_hash_table_new_full(NULL, NULL, NULL, job_free)};
    return g_memdup2(&rounds, sizeof rounds);
}

void rk_job_rounds_free(RkJobRounds *rounds)
{
    g_hash_table_unref(rounds->jobs);
    g_free(rounds);
}

static Job *obtain_job(RkJobRounds *rounds, const RkWatchedJob *watched)
{
    const char *id = rk_text_intern(watched->id);
    Job *job = g_hash_table_lookup(rounds->jobs, id);
    if (!job) {
        job = g_memdup2(&(Job){rk_ledger_tracker_new()}, sizeof *job);
        g_hash_table_insert(rounds->jobs, (gpointer)id, job);
    }
    return job;
}

// A program that waits for a busy child is not stuck.
static guint hash_io(pid_t pid, unsigned depth)
{
    g_autofree char *counters = rk_proc_read(pid, "io", NULL);
    g_autofree char *name = g_strdup_printf("task/%d/children", pid);
    g_autofree char *children = depth < MAX_CHILD_DEPTH ? rk_proc_read(pid, name, NULL) : NULL;
    // Only bytes count. The calls, listed after them, also rise when a pause restarts a read.
    char *calls = counters ? strstr(counters, "syscr") : NULL;
    if (calls) {
        *calls = '\0';
    }
    guint hash = pid + (counters ? g_str_hash(counters) : 0);
    for (char *next = children; next && (pid = (pid_t)strtol(next, &next, 10)) > 0;) {
        hash += hash_io(pid, depth + 1);
    }
    return hash;
}

// Only a failure is explained by addresses, and they would keep any two ranks from being alike.
static void forget_buffers(const GArray *operations)
{
    RK_FOREACH_VALUE (RkMpiOperation, op, operations) {
        op->buffer = 0;
    }
}

// Returns the ledgers of @watched's ranks. Fills in the rest of @progress, and @alive.
static GPtrArray *read_ranks(Job *job, const RkWatchedJob *watched, RkTorchReader *torch,
                             RkCopyDepth depth, RkJobProgress *progress, RkRankSet *alive)
{
    GPtrArray *ledgers = rk_rank_ledgers_new();
    g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(watched);
    RK_FOREACH (const RkWatched, process, ranks) {
        RkRankLedger *ledger =
            process->ledger ? rk_ledger_reader_copy(process->ledger, depth) : NULL;
        bool has_groups = rk_group_round_read(torch, process, depth, &ledger);
        if (ledger) {
            forget_buffers(ledger->operations);
            forget_buffers(ledger->sends);
            g_ptr_array_add(ledgers, ledger);
        }
        if (process->has_ended) {
            continue;
        }
        rk_rank_set_add(alive, process->rank);
        if (has_groups) {
            rk_group_round_add_rank(&job->io, process, ledger, progress);
        } else if (ledger && ledger->phase != RK_PHASE_FINALIZED) {
            progress->in_mpi = true;
            progress->has_sleeper |= ledger->whole && !ledger->runnable &&
                                     !rk_rank_ledger_call(ledger, 0) &&
                                     rk_thread_sleeps_on_lock(process->pid);
        } else {
            progress->io_hash += hash_io(process->pid, 0);
        }
    }
    rk_group_round_finish(&job->io, progress);
    return ledgers;
}

// A rank that was held at its exception need not end afterwards, as when it waits in MPI_Finalize.
// So its job is watched for a hang until some rank has ended.
static bool has_failed(const RkWatchedJob *watched, const RkRoundRequest *request)
{
    if (!watched->has_failed || g_strcmp0(watched->id, request->raised_job) != 0) {
        return watched->has_failed;
    }
    g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(watched);
    RK_FOREACH (const RkWatched, process, ranks) {
        if (process->has_ended) {
            return true;
        }
    }
    return false;
}

static void read_progress(Job *job, const RkWatchedJob *watched, RkTorchReader *torch,
                          const RkRoundRequest *request, RkJobProgress *progress)
{
    *progress = (RkJobProgress){rk_text_intern(watched->id), rk_watched_job_is_parallel(watched),
                                has_failed(watched, request)};
    g_autoptr(RkRankSet) alive = rk_rank_set_new();
    g_autoptr(GPtrArray) ledgers = read_ranks(
        job, watched, torch, request->whole ? RK_COPY_WHOLE : RK_COPY_IF_STILL, progress, alive);
    progress->ledgers = rk_ledger_summary_pack(
        progress->has_failed ? rk_ledgers_sum_progress(ledgers)
                             : rk_ledger_tracker_add_round(job->tracker, ledgers, request->times));
    job->round_us = request->times.start_us;
    RkJobRoster roster = {alive, watched->launcher};
    if (!rk_schema_equal(&rk_job_roster_schema, &roster, job->roster)) {
        rk_schema_free(&rk_job_roster_schema, job->roster);
        job->roster = rk_schema_copy(&rk_job_roster_schema, &roster);
        job->roster_us = job->round_us;
    }
    progress->roster_us = job->roster_us;
    if (job->roster_us > request->known_us) {
        progress->roster = rk_schema_copy(&rk_job_roster_schema, &roster);
    }
}

static gboolean has_ended(gpointer id G_GNUC_UNUSED, gpointer job, gpointer times)
{
    return ((Job *)job)->round_us != ((RkRoundTimes *)times)->start_us;
}

RkRoundReply rk_job_rounds_take(RkJobRounds *rounds, const GPtrArray *jobs,
                                const RkRoundRequest *request, RkStackReader *reader)
{
    RkTorchReader *torch = rk_stack_reader_torch(reader);
    if (rounds->own_us && request->times.last_end_us >= rounds->start_us) {
        rk_torch_reader_note_clock(torch, rounds->own_us, rounds->start_us,
                                   request->times.last_end_us);
    }
    rounds->start_us = request->times.start_us;
    rounds->own_us = g_get_real_time();
    if (request->restarts) {
        g_hash_table_remove_all(rounds->jobs);
    }
    RkRoundReply reply = {0};
    RK_FOREACH (const RkWatchedJob, watched, jobs) {
        if (rk_watched_job_is_live(watched)) {
            read_progress(obtain_job(rounds, watched), watched, torch, request,
                          rk_schema_list_add(&rk_job_progress_schema, &reply.jobs));
        }
    }
    g_hash_table_foreach_remove(rounds->jobs, has_ended, (gpointer)&request->times);
    return reply;
}

static RkLedgerTracker *track_afresh(const RkWatchedJob *watched)
{
    g_autoptr(GPtrArray) ledgers = rk_rank_ledgers_new();
    g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(watched);
    RK_FOREACH (const RkWatched, process, ranks) {
        if (process->ledger) {
            g_ptr_array_add(ledgers, rk_ledger_reader_copy(process->ledger, RK_COPY_WHOLE));
        }
    }
    RkLedgerTracker *tracker = rk_ledger_tracker_new();
    rk_ledger_tracker_add_round(tracker, ledgers, (RkRoundTimes){0});
    return tracker;
}

static void name_sites(const GPtrArray *ledgers, const RkWatchedJob *watched, RkStackReader *reader)
{
    g_autoptr(GPtrArray) ranks = rk_watched_job_list_ranks(watched);
    RK_FOREACH (RkRankLedger, ledger, ledgers) {
        RK_FOREACH (const RkWatched, process, ranks) {
            if (process->rank == ledger->rank && process->ledger && !process->has_ended) {
                rk_stack_reader_name_sites(reader, process->pid, process->ledger, ledger);
            }
        }
    }
}

RkLedgersReply rk_job_rounds_answer(RkJobRounds *rounds, const RkWatchedJob *job,
                                    const RkLedgersRequest *request, RkStackReader *reader)
{
    g_autoptr(RkLedgerTracker) fresh =
        request->choice == RK_LEDGERS_FRESH ? track_afresh(job) : NULL;
    RkLedgerTracker *tracker = fresh ? fresh : obtain_job(rounds, job)->tracker;
    if (request->choice >= RK_LEDGERS_ALL) {
        name_sites(rk_ledger_tracker_round(tracker), job, reader);
    }
    return rk_ledger_tracker_answer(tracker, request);
}
