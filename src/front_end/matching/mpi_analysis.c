#include "front_end/matching/mpi_analysis.h"

#include "common/base/scoped.h"
#include "front_end/matching/collective_matcher.h"
#include "front_end/matching/message_matcher.h"
#include "front_end/matching/records.h"
#include "front_end/matching/replay.h"
#include "front_end/matching/standstill.h"
#include "node/checkers/log_list.h"

#include <glib/gstdio.h>
#include <string.h>

enum {
    MAX_UNMATCHED = 1 << 19,
    MAX_UNMATCHED_PER_RANK = 1 << 14, // In a large job. A file server may hold a segment back.
    MUCH_BYTES = RK_TRACE_RECORD_BYTES / 4,
    // After the job no rank has more than its unread segments, unless it has outlived its launcher.
    MAX_FINAL_POLLS = 4 * RK_TRACE_UNREAD_SEGMENTS * (RK_TRACE_SEGMENT_BYTES / MUCH_BYTES),
};

struct RkMpiAnalysis {
    char *folder;
    RkTracedLaunch launch;
    GPtrArray *ranks;
    GHashTable *stems;
    RkTracedRank *reading;
};

static void free_rank(gpointer data)
{
    RkTracedRank *rank = data;
    rk_replay_drop_waits(rank);
    rk_mistakes_clear(&rank->mistakes);
    g_array_unref(rank->provisional);
    g_hash_table_unref(rank->operations);
    g_hash_table_unref(rank->memberships);
    g_hash_table_unref(rank->sites);
    g_free(rank->reader.path);
    g_free(rank->stem);
    g_free(rank);
}

static void free_job(gpointer data)
{
    RkTracedJob *job = data;
    g_hash_table_unref(job->channels);
    g_hash_table_unref(job->contexts);
    g_free(job->ranks);
    g_free(job);
}

static void free_site(gpointer data)
{
    g_array_unref(((RkCallSite *)data)->frames);
    g_free(data);
}

RkMpiAnalysis *rk_mpi_analysis_new(const char *folder, const RkRankSet *checked,
                                   RkBinaryCache *binaries)
{
    RkMpiAnalysis analysis = {g_strdup(folder),
                              {checked, g_ptr_array_new_with_free_func(free_job),
                               g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                                     (GDestroyNotify)g_bytes_unref, free_site),
                               rk_variable_judge_new(binaries)},
                              g_ptr_array_new_with_free_func(free_rank),
                              g_hash_table_new(g_str_hash, g_str_equal)};
    return g_memdup2(&analysis, sizeof analysis);
}

void rk_mpi_analysis_free(RkMpiAnalysis *analysis)
{
    g_hash_table_unref(analysis->stems);
    g_ptr_array_unref(analysis->ranks);
    g_ptr_array_unref(analysis->launch.jobs);
    g_hash_table_unref(analysis->launch.sites);
    rk_variable_judge_free(analysis->launch.variables);
    g_rmdir(analysis->folder);
    g_free(analysis->folder);
    g_free(analysis);
}

static void find_new_traces(RkMpiAnalysis *analysis)
{
    g_autoptr(GDir) entries = g_dir_open(analysis->folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *stem = g_strndup(name, strcspn(name, "."));
        if (!*stem || g_hash_table_contains(analysis->stems, stem)) {
            continue;
        }
        RkTracedRank *rank = g_new0(RkTracedRank, 1);
        rank->reader.path = g_build_filename(analysis->folder, stem, NULL);
        rank->stem = g_steal_pointer(&stem);
        rank->sites = g_hash_table_new(NULL, NULL);
        rank->provisional = g_array_new(false, false, sizeof(RkMpiMistake));
        rank->memberships = rk_memberships_new();
        rank->operations = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                                 (GDestroyNotify)rk_traced_op_unref);
        rk_mistakes_init(&rank->mistakes);
        g_ptr_array_add(analysis->ranks, rank);
        g_hash_table_add(analysis->stems, rank->stem);
    }
}

static void take_record(RkTraceHeader header, const void *body, size_t bytes, void *data)
{
    RkMpiAnalysis *analysis = data;
    rk_records_apply(&analysis->launch, analysis->reading, header, body, bytes);
}

static void give_up(RkTracedJob *job)
{
    for (int i = 0; i < job->size; i++) {
        if (job->ranks[i]) {
            rk_records_note_gap(job->ranks[i], RK_TRACED_TO_OVERLOAD);
            g_hash_table_remove_all(job->ranks[i]->operations);
        }
    }
    g_hash_table_remove_all(job->channels);
    g_hash_table_remove_all(job->contexts);
    job->n_unmatched = 0;
}

// Returns the most that was read of one trace.
static size_t read_traces(RkMpiAnalysis *analysis)
{
    size_t most = 0;
    find_new_traces(analysis);
    RK_FOREACH (RkTracedRank, rank, analysis->ranks) {
        analysis->reading = rank;
        unsigned segment = rank->reader.segment;
        size_t bytes = rk_trace_reader_read(&rank->reader, take_record, analysis);
        most = MAX(most, rank->reader.segment == segment ? bytes : MUCH_BYTES);
    }
    RK_FOREACH (RkTracedJob, job, analysis->launch.jobs) {
        if (job->n_unmatched > MAX(MAX_UNMATCHED, (size_t)job->size * MAX_UNMATCHED_PER_RANK)) {
            give_up(job);
        }
        rk_replay_advance(job);
    }
    return most;
}

bool rk_mpi_analysis_poll(RkMpiAnalysis *analysis)
{
    return read_traces(analysis) >= MUCH_BYTES;
}

const GPtrArray *rk_mpi_analysis_get_jobs(const RkMpiAnalysis *analysis)
{
    return analysis->launch.jobs;
}

static void remove_folder(const char *folder)
{
    g_autoptr(GPtrArray) names = rk_folder_list(folder, NULL);
    RK_FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
}

// A job that has ended early may have ranks that never got past MPI_Init.
static void note_missing_peers(RkTracedJob *job)
{
    bool lacks_rank = false;
    for (int i = 0; i < job->size; i++) {
        lacks_rank |= !job->ranks[i] && !rk_traced_job_excuses(job, i);
    }
    for (int i = 0; lacks_rank && i < job->size; i++) {
        if (job->ranks[i] && job->ranks[i]->finalize) {
            rk_records_note_gap(job->ranks[i], RK_TRACED_WITHOUT_PEER);
        }
    }
}

const GPtrArray *rk_mpi_analysis_finish(RkMpiAnalysis *analysis)
{
    for (int i = 0; i < MAX_FINAL_POLLS && read_traces(analysis); i++) {
    }
    remove_folder(analysis->folder);
    RK_FOREACH (RkTracedRank, rank, analysis->ranks) {
        if (!rank->reader.is_whole) {
            rk_records_note_gap(rank, RK_TRACED_TO_BREAK);
        }
        if (rank->exited && !rank->finalize) {
            rk_mistakes_add(&rank->mistakes,
                            &(RkMpiMistake){RK_PROBLEM_NO_FINALIZE, {rank->rank, rank->exited}});
        }
        RK_FOREACH_VALUE (const RkMpiMistake, mistake, rank->provisional) {
            rk_mistakes_add(&rank->mistakes, mistake);
        }
    }
    RK_FOREACH (RkTracedJob, job, analysis->launch.jobs) {
        rk_collective_matcher_finish(job);
        rk_message_matcher_finish(job);
        rk_replay_finish(job);
        rk_standstill_finish(job);
        note_missing_peers(job);
    }
    return analysis->ranks;
}
