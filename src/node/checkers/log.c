#include "node/checkers/log.h"

#include "common/base/text.h"
#include "node/doctor/binary.h"
#include "node/symbols/names.h"
#include "node/symbols/source_text.h"

#include <string.h>

char *rk_log_next_line(RkLog *log)
{
    // Ranks that append to one file over NFS leave zero bytes before a line.
    int first;
    while ((first = getc(log->file)) == '\0') {
    }
    if (ungetc(first, log->file) == EOF || !fgets(log->line, sizeof log->line, log->file)) {
        return NULL;
    }
    char *line = log->line + (g_str_has_prefix(log->line, "\ufeff") ? 3 : 0);
    for (const char *bad = line; !g_utf8_validate(bad, -1, &bad);) {
        line[bad - line] = '?';
    }
    return line;
}

guint rk_log_commit(RkLog *log, RkDefect **defect)
{
    g_autoptr(RkDefect) done = g_steal_pointer(defect);
    return done ? rk_tally_add(log->tally, done, log->rank, log->written_us) : 0;
}

void rk_log_add_note(RkLog *log, const char *clause)
{
    g_autoptr(RkRankSet) ranks =
        log->rank == RK_NO_RANK ? rk_rank_set_new() : rk_rank_set_new_single(log->rank);
    rk_labels_add(log->notes, ranks, NULL, rk_text_intern(clause));
}

RkBinary *rk_log_open_binary(RkLog *log, const char *path)
{
    RkBinary *binary = rk_binary_cache_open(log->binary_cache, path, NULL);
    return binary && binary->modified_us <= log->written_us + RK_COPY_SLACK_US ? binary : NULL;
}

static bool look_up(RkLog *log, GArray *frames, RkFrame *frame)
{
    RkBinary *binary = rk_log_open_binary(log, frame->module);
    if (!binary) {
        return false;
    }
    Dwarf_Addr start = 0;
    dwfl_module_info(binary->module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    frame->address += log->has_offsets ? start : 0;
    const char *symbol =
        frame->function ? NULL : dwfl_module_addrname(binary->module, frame->address);
    frame->function =
        symbol ? rk_name_from_symbol(symbol, false, &frame->language) : frame->function;
    g_autoptr(GArray) found = rk_frames_new();
    if (binary->debug_info) {
        rk_debug_info_describe(binary->debug_info, frame->address, frame, found);
    }
    for (size_t i = found->len; i-- > 0;) {
        g_array_append_vals(frames, rk_frames_at(found, i), 1);
    }
    return found->len > 0;
}

void rk_log_add_frame(RkLog *log, GArray *frames, RkFrame frame)
{
    bool wants_line = !frame.line && frame.address && rk_text_matches(frame.module, "/*") &&
                      !rk_path_is_system_or_runtime(frame.module);
    if (!wants_line || !look_up(log, frames, &frame)) {
        g_array_append_val(frames, frame);
    }
}

char **rk_log_match(const GRegex *regex, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match)) {
        return NULL;
    }
    int count = g_regex_get_capture_count(regex) + 1;
    char **groups = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++) {
        char *group = g_match_info_fetch(match, i);
        groups[i] = group ? group : g_strdup("");
    }
    return groups;
}
