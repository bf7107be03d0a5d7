/* checkers.c: the checkers' logs, suppressions, and the traces of `check --tool mpi`. */
#include "files.h"
#include "fuzz.h"

#include "common/base/scoped.h"
#include "common/rank_interface/mpi_trace.h"
#include "front_end/matching/mpi_analysis.h"
#include "front_end/render/mpi_mistake_text.h"
#include "node/checkers/log_folder.h"
#include "node/checkers/suppressions.h"

void fuzz_logs(const char *bytes, size_t size)
{
    fuzz_save(bytes, size);
    g_autoptr(GString) rules = g_string_new(NULL);
    g_autoptr(RkReport) report = rk_log_folder_merge(FUZZ_FOLDER, NULL, rules, NULL);
    fuzz_render(report);
}

void fuzz_suppressions(const char *bytes, size_t size)
{
    fuzz_save(bytes, size);
    g_autoptr(GPtrArray) rules = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    if (rk_suppressions_read(rules, FUZZ_FILE, size % 2 ? "memcheck" : "mpi", NULL)) {
        G_GNUC_UNUSED g_autoptr(RkReport) report =
            rk_log_folder_merge(FUZZ_MADE "suppressed", rules, NULL, NULL);
    }
}

// Writes the records up to an empty header, and makes their checksums fit. Returns where the next
// rank's begin.
static size_t write_trace(char *trace, size_t size, size_t start, int rank)
{
    size_t at = start;
    for (RkTraceHeader *header; at + sizeof *header <= size;) {
        header = (RkTraceHeader *)(trace + at);
        at += sizeof *header;
        size_t n_bytes = header->n_words * sizeof(uint64_t);
        if (!header->type || n_bytes > size - at) {
            break;
        }
        header->check = rk_trace_check(*header, header + 1);
        at += n_bytes;
    }
    g_autofree char *path = g_strdup_printf(FUZZ_FOLDER "/rank%d.0", rank);
    g_assert_true(g_file_set_contents_full(path, trace + start, (gssize)(at - start),
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return at;
}

static void describe(const RkMpiMistake *mistake)
{
    rk_mpi_mistake_kind(mistake);
    g_free(rk_mpi_mistake_describe(mistake));
    for (int i = 0; i < RK_MAX_PARTIES; i++) {
        g_free(mistake->others[i].site ? rk_mpi_mistake_label(mistake, i) : NULL);
    }
}

void fuzz_traces(const char *bytes, size_t size)
{
    static RkBinaryCache *binaries;
    binaries = binaries ? binaries : rk_binary_cache_new();
    g_assert_no_errno(g_mkdir_with_parents(FUZZ_FOLDER, 0700));
    g_autofree char *trace = g_memdup2(bytes, size + 1);
    for (size_t rank = 0, at = 0; rank < 3; rank++) {
        at = write_trace(trace, size, at, (int)rank);
    }
    g_autoptr(RkMpiAnalysis) analysis = rk_mpi_analysis_new(FUZZ_FOLDER, NULL, binaries);
    const GPtrArray *ranks = rk_mpi_analysis_finish(analysis);
    RK_FOREACH (const RkTracedRank, rank, ranks) {
        RK_FOREACH (const RkMpiMistake, mistake, rank->mistakes.list) {
            if (mistake->own.site) {
                describe(mistake);
            }
        }
    }
}
