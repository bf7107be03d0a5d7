#include "front_end/check/mpi_follower.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/check/mpi_hangs.h"
#include "front_end/matching/mpi_analysis.h"
#include "front_end/render/mpi_mistake_text.h"

#include <glib/gstdio.h>
#include <inttypes.h>

enum {
    PAUSE_US = 50000,
};

struct RkMpiFollower {
    char *logs;
    RkBinaryCache *binaries;
    RkMpiAnalysis *analysis;
    RkMpiHangs *hangs;
};

RkMpiFollower *rk_mpi_follower_new(const char *logs, const RkRankSet *checked,
                                   void (*say)(const char *sentence), GError **error)
{
    g_autofree char *folder = g_build_filename(logs, RK_TRACE_FOLDER, NULL);
    if (g_mkdir(folder, 0700) != 0) {
        rk_fail_errno(error, "cannot make %s", folder);
        return NULL;
    }
    RkMpiFollower follower = {g_strdup(logs), rk_binary_cache_new()};
    follower.analysis = rk_mpi_analysis_new(folder, checked, follower.binaries);
    follower.hangs = rk_mpi_hangs_new(say);
    return g_memdup2(&follower, sizeof follower);
}

void rk_mpi_follower_free(RkMpiFollower *follower)
{
    rk_mpi_hangs_free(follower->hangs);
    rk_mpi_analysis_free(follower->analysis);
    rk_binary_cache_free(follower->binaries);
    g_free(follower->logs);
    g_free(follower);
}

int64_t rk_mpi_follower_poll(RkMpiFollower *follower)
{
    bool has_more = rk_mpi_analysis_poll(follower->analysis);
    rk_mpi_hangs_watch(follower->hangs, rk_mpi_analysis_get_jobs(follower->analysis));
    return g_get_monotonic_time() + (has_more ? 0 : PAUSE_US);
}

static const char *name_function(RkMpiFollower *follower, const RkFrame *frame)
{
    const RkBinary *binary = rk_binary_cache_open(follower->binaries, frame->module, NULL);
    return binary ? dwfl_module_addrname(binary->module, frame->address) : NULL;
}

// The log's reader does not open the system's libraries, so their functions are named here. Where
// such a function has called MPI, it is a better place than an address in a stripped program.
static void write_stack(RkMpiFollower *follower, const RkCallSite *site, GString *log)
{
    g_string_append_printf(log, "    #0 %s\n", site->call);
    int depth = 0;
    bool is_in_mpi = true, has_named_caller = false;
    RK_FOREACH_VALUE (const RkFrame, frame, site->frames) {
        if (frame->file) {
            g_string_append_printf(log, "    #%d %s %s:%u\n", ++depth,
                                   frame->function ? frame->function : "<null>", frame->file,
                                   frame->line);
        }
        if (!frame->module) {
            continue;
        }
        const char *name = name_function(follower, frame);
        bool is_systems = rk_path_is_system_or_runtime(frame->module);
        if (is_in_mpi && !g_str_has_prefix(rk_text_basename(frame->module), "libmpi")) {
            is_in_mpi = false;
            has_named_caller = name && is_systems;
        }
        if (name || is_systems || !has_named_caller) {
            g_string_append_printf(log, "    #%d %s (%s+%#" PRIx64 ")\n", ++depth,
                                   name && is_systems ? name : "", frame->module, frame->address);
        }
    }
}

static void write_mistake(RkMpiFollower *follower, const RkMpiMistake *mistake, GString *log)
{
    const char *kind = rk_mpi_mistake_kind(mistake);
    g_autofree char *words = rk_mpi_mistake_describe(mistake);
    int64_t count =
        mistake->problem == RK_PROBLEM_HANDLE_LEAK ? mistake->numbers[0] : mistake->count;
    g_string_append_printf(log, "ERROR: MpiCheck: %s (%" PRId64 "): %s\n", kind, count, words);
    write_stack(follower, mistake->own.site, log);
    for (int i = 0; i < RK_MAX_PARTIES; i++) {
        if (mistake->others[i].site) {
            g_autofree char *label = rk_mpi_mistake_label(mistake, i);
            g_string_append_printf(log, "%s:\n", label);
            write_stack(follower, mistake->others[i].site, log);
        }
    }
    g_string_append_printf(log, "SUMMARY: MpiCheck: %s\n", kind);
}

// A deadlock is judged by the calls so far, and a thread that has made none is not known.
static bool has_doubtful_deadlock(const RkTracedRank *rank)
{
    bool has_deadlock = false, may_have_threads = false;
    RK_FOREACH (const RkMpiMistake, mistake, rank->mistakes.list) {
        has_deadlock |= mistake->problem == RK_PROBLEM_DEADLOCK;
    }
    for (int i = 0; has_deadlock && !may_have_threads && i < rank->job->size; i++) {
        may_have_threads |= rank->job->ranks[i] && rank->job->ranks[i]->is_not_alone;
    }
    return may_have_threads;
}

static void write_notes(const RkTracedRank *rank, GString *log)
{
    const char *notes[] = {
        has_doubtful_deadlock(rank) ? rk_trace_describe_doubtful_deadlock() : NULL,
        rank->is_unordered ? rk_trace_describe_unordered() : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
        if (notes[i]) {
            g_string_append_printf(log, "==0==INFO: MpiCheck: note: %s\n", notes[i]);
        }
    }
}

bool rk_mpi_follower_finish(RkMpiFollower *follower, GError **error)
{
    const GPtrArray *ranks = rk_mpi_analysis_finish(follower->analysis);
    RK_FOREACH (const RkTracedRank, rank, ranks) {
        g_autoptr(GString) log = g_string_new("INFO: MpiCheck: the rank's calls are seen\n");
        RK_FOREACH (const RkMpiMistake, mistake, rank->mistakes.list) {
            if (mistake->own.site) {
                write_mistake(follower, mistake, log);
            }
        }
        write_notes(rank, log);
        if (rank->gap) {
            g_string_append_printf(log, "==0==WARNING: MpiCheck: not checked: %s\n",
                                   rk_trace_gap_describe(rank->gap));
        }
        g_autofree char *path = g_strdup_printf("%s/%s.log", follower->logs, rank->stem);
        if (!g_file_set_contents_full(path, log->str, (gssize)log->len, G_FILE_SET_CONTENTS_NONE,
                                      0600, error)) {
            return false;
        }
    }
    return true;
}
