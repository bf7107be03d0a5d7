#include "node/runtimes/printed_errors.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/print_log.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/gpu_errors.h"

static bool has_gpu_library(const RkMaps *maps)
{
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->executable && mapping->path &&
            rk_module_is_gpu(rk_text_basename(mapping->path))) {
            return true;
        }
    }
    return false;
}

static char *unroll(const RkPrintLog *log)
{
    GString *text = g_string_new(NULL);
    for (uint64_t i = log->count - MIN(log->count, RK_PRINT_LOG_BYTES); i < log->count; i++) {
        char byte = log->ring[i % RK_PRINT_LOG_BYTES];
        g_string_append_c(text, byte ? byte : ' ');
    }
    return g_string_free(text, false);
}

static bool read_log(const RkProcessView *view, RkPrintLog *log)
{
    uint64_t address =
        rk_process_view_find_symbol(view, "librankle-preload.*", RK_PRINT_LOG_SYMBOL);
    return address && rk_process_view_read(view, address, log, sizeof *log);
}

char *rk_printed_text_read(const RkProcessView *view)
{
    RkPrintLog log;
    return read_log(view, &log) ? unroll(&log) : NULL;
}

void rk_printed_errors_read(const RkProcessView *view, uint32_t rank, bool has_failed,
                            GPtrArray *clues)
{
    RkPrintLog log;
    if (!(has_failed || has_gpu_library(view->snapshot->maps)) || !read_log(view, &log)) {
        return;
    }
    // A core file does not say how long ago its prints were.
    bool is_recent = has_failed && view->snapshot->live_tid &&
                     log.time_s >= g_get_real_time() / G_USEC_PER_SEC - RK_PRINT_PAUSE_S;
    g_autofree char *text = unroll(&log);
    g_autofree char *line =
        rk_gpu_error_find_line(text, is_recent ? RK_SEARCH_LAST_WORDS : RK_SEARCH_FAULTS);
    if (line) {
        rk_clue_add(clues, &(RkClue){.kind = RK_CAUSE_GPU_ERROR,
                                     .facts = {rank, rk_text_intern(g_strstrip(line))}});
    }
}
