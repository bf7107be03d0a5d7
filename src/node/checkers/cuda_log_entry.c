#include "node/checkers/cuda_log_entry.h"

#include "node/checkers/cuda_log_frames.h"
#include "node/checkers/cuda_log_kinds.h"
#include "node/checkers/gpu_code.h"
#include "node/checkers/regexes.h"

#include <string.h>

enum {
    MAX_STACKS = 256,
    MAX_MESSAGE_BYTES = 4096,
};

enum {
    ACCESS,
    PLACE_IN_HEADING,
    N_PATTERNS,
};

static const char *const patterns[N_PATTERNS] = {
    // One side of a race, in the report of an analysis or of a single hazard.
    [ACCESS] = "\\b(Read|Write) (?:access|Thread \\(.*?\\)) at (.*?)"
               "(?: \\[" RK_CUDA_COUNT " hazards?\\])?$",
    [PLACE_IN_HEADING] = "^Deadlock .*?\\(active mask: .*? at (.*)",
};

struct RkCudaSyntax {
    RkLog *log;
    GPtrArray *kinds, *patterns;
    RkCudaFrameParser *frames;
};

RkCudaSyntax *rk_cuda_syntax_new(RkLog *log)
{
    RkCudaSyntax syntax = {log, rk_cuda_kinds_new(), rk_regexes_new(patterns, N_PATTERNS),
                           rk_cuda_frame_parser_new()};
    return g_memdup2(&syntax, sizeof syntax);
}

void rk_cuda_syntax_free(RkCudaSyntax *syntax)
{
    g_ptr_array_unref(syntax->kinds);
    g_ptr_array_unref(syntax->patterns);
    rk_cuda_frame_parser_free(syntax->frames);
    g_free(syntax);
}

uint64_t rk_cuda_count_parse(const char *text)
{
    uint64_t count = 0;
    // The limit leaves room to add counts up.
    for (; *text && count < UINT64_C(1) << 44; text++) {
        count = g_ascii_isdigit(*text) ? 10 * count + (*text - '0') : count;
    }
    return count;
}

// Returns what follows @word in @line, or NULL if @line does not begin with it.
static const char *after(const char *line, const char *word)
{
    const char *rest = g_str_has_prefix(line, word) ? line + strlen(word) : NULL;
    return rest ? rest + strspn(rest, " ") : NULL;
}

static void add_device_frame(RkCudaEntry *entry, const char *text)
{
    RkFrame frame = rk_cuda_frame_parse_device(entry->syntax->frames, text);
    GArray *frames = rk_defect_frames(entry->defect);
    // cuda-memcheck's backtrace may begin with the place that it has just given.
    bool is_repeated = frames->len == 1 && strstr(text, " : 0x") &&
                       rk_frame_same_place(rk_frames_at(frames, 0), &frame);
    if ((frame.function || frame.file) && !is_repeated) {
        rk_log_add_frame(entry->syntax->log, frames, frame);
    }
    entry->is_in_kernel = true;
}

static bool read_access(RkCudaEntry *entry, const char *line)
{
    RkDefect *defect = entry->defect;
    g_auto(GStrv) access = defect->class == RK_DEFECT_RACE
                               ? rk_log_match(entry->syntax->patterns->pdata[ACCESS], line)
                               : NULL;
    if (!access) {
        return false;
    }
    if (*access[3]) {
        int64_t hazards = (int64_t)rk_cuda_count_parse(access[3]);
        defect->count = MIN(entry->has_hazards ? defect->count : 0, INT64_MAX - hazards) + hazards;
        entry->has_hazards = true;
    }
    if (entry->is_in_kernel && defect->stacks->len >= MAX_STACKS) {
        return true;
    }
    if (entry->is_in_kernel) {
        rk_defect_add_stack(defect, access[1][0] == 'W' ? "The other access, a write"
                                                        : "The other access, a read");
    }
    entry->is_on_host = false;
    add_device_frame(entry, access[2]);
    return true;
}

static void flush_host_frame(RkCudaEntry *entry)
{
    if (entry->has_host_frame) {
        rk_log_add_frame(entry->syntax->log, rk_defect_frames(entry->defect), entry->host_frame);
    }
    entry->has_host_frame = false;
}

static const char *label_of(const RkCudaEntry *entry, const char *line)
{
    // These are the tool's own words.
    return strstr(line, "allocation") || strstr(line, "Malloc")   ? "The block was allocated at"
           : strstr(line, "Free")                                 ? "The block was freed at"
           : strstr(line, "kernel launch") || entry->is_in_kernel ? RK_LAUNCH_LABEL
                                                                  : line;
}

static void begin_host_stack(RkCudaEntry *entry, const char *line)
{
    RkDefect *defect = entry->defect;
    if ((rk_defect_frames(defect)->len || defect->stacks->len > 1) &&
        defect->stacks->len < MAX_STACKS) {
        rk_defect_add_stack(defect, label_of(entry, line));
    }
    entry->is_on_host = true;
    entry->is_old_stack = false;
}

static void add_words(RkCudaEntry *entry, const char *line)
{
    GString *message = entry->defect->message;
    entry->is_in_kernel |= g_str_has_prefix(line, "by thread ");
    // Those who post a log put dots for what they leave out.
    if (!entry->is_on_host && entry->defect->stacks->len == 1 && line[strspn(line, "[.] ")] &&
        message->len <= MAX_MESSAGE_BYTES) {
        g_string_append_printf(message, "%s %s", g_ascii_isupper(line[0]) ? ";" : "", line);
    }
}

// Completes the last frame from a line that begins with "in".
static bool continue_frame(RkCudaEntry *entry, const char *line)
{
    const char *text = g_str_equal(line, "in") ? "" : after(line, "in ");
    if (text && entry->has_host_frame) {
        rk_cuda_frame_continue(entry->syntax->frames, &entry->host_frame, text);
        return true;
    }
    GArray *frames = rk_defect_frames(entry->defect);
    RkFrame *last =
        frames->len && !entry->is_on_host ? rk_frames_at(frames, frames->len - 1) : NULL;
    RkFrame more = text && last && !last->line
                       ? rk_cuda_frame_parse_device(entry->syntax->frames, line)
                       : (RkFrame){0};
    if (last && more.line) {
        last->file = more.file;
        last->line = more.line;
    }
    return more.line > 0;
}

RkCudaEntry rk_cuda_entry_open(RkCudaSyntax *syntax, const char *heading)
{
    RkCudaEntry entry = {syntax, rk_cuda_kinds_open(syntax->kinds, heading)};
    g_auto(GStrv) place = rk_log_match(syntax->patterns->pdata[PLACE_IN_HEADING], heading);
    if (place) {
        add_device_frame(&entry, place[1]);
    }
    read_access(&entry, heading);
    return entry;
}

void rk_cuda_entry_add_line(RkCudaEntry *entry, const char *line)
{
    if (entry->is_mixed || continue_frame(entry, line)) {
        return;
    }
    flush_host_frame(entry);
    const char *host = after(line, "Host Frame:"), *place = after(line, "at "),
               *caller = after(line, "Device Frame:");
    if (host) {
        if (!entry->is_on_host) {
            begin_host_stack(entry, line);
        }
        entry->host_frame =
            rk_cuda_frame_parse_host(entry->syntax->frames, host, &entry->is_old_stack);
        entry->has_host_frame = true;
    } else if (place || caller) {
        entry->is_mixed = entry->is_on_host || (place && rk_defect_frames(entry->defect)->len);
        if (!entry->is_mixed) {
            add_device_frame(entry, place ? place : caller);
        }
    } else if (g_str_has_prefix(line, "Saved host backtrace")) {
        begin_host_stack(entry, line);
    } else if (!read_access(entry, line)) {
        add_words(entry, line);
    }
}

// The accesses of an unrolled loop differ only in their offsets, which are not kept.
static void drop_needless_stacks(GPtrArray *stacks)
{
    for (guint i = stacks->len; i-- > 1;) {
        const RkLogStack *stack = stacks->pdata[i];
        bool is_needless = stack->frames->len == 0;
        for (guint earlier = 1; earlier < i && !is_needless; earlier++) {
            const RkLogStack *other = stacks->pdata[earlier];
            is_needless = g_str_equal(stack->label, other->label) &&
                          rk_frames_equal(stack->frames, other->frames);
        }
        if (is_needless) {
            g_ptr_array_remove_index(stacks, i);
        }
    }
}

// The tool may hide the stub by which ownership.c knows the host's function of a kernel.
static void mark_kernels_twin(const RkDefect *defect)
{
    const GArray *device = ((RkLogStack *)defect->stacks->pdata[0])->frames;
    const RkLogStack *last = defect->stacks->pdata[defect->stacks->len - 1];
    if (device->len == 0 || g_strcmp0(last->label, RK_LAUNCH_LABEL) != 0) {
        return;
    }
    const char *kernel = rk_frames_at(device, device->len - 1)->function;
    for (guint i = 0; i < last->frames->len; i++) {
        RkFrame *frame = rk_frames_at(last->frames, i);
        if (!rk_frame_is_python(frame) && rk_gpu_is_same_kernel(frame->function, kernel)) {
            frame->glue = true;
            return;
        }
    }
}

RkDefect *rk_cuda_entry_close(RkCudaEntry *entry)
{
    if (entry->defect) {
        flush_host_frame(entry);
        drop_needless_stacks(entry->defect->stacks);
        mark_kernels_twin(entry->defect);
    }
    return g_steal_pointer(&entry->defect);
}
