#include "common/model/frame.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_PERIOD = 16,
    MAX_UNFOLDED_DEPTH = 1024,
    MAX_DEPTH = 4096,
    KEPT_AT_EACH_END = 128,
    CHECKSUM_DIGITS = 12,
};

const RkField rk_frame_fields[] = {
    {"function", RK_FIELD_TEXT, offsetof(RkFrame, function)},
    {"file", RK_FIELD_TEXT, offsetof(RkFrame, file)},
    {"line", RK_FIELD_U32, offsetof(RkFrame, line)},
    {"module", RK_FIELD_TEXT, offsetof(RkFrame, module)},
    {"language", RK_FIELD_TEXT, offsetof(RkFrame, language)},
    {"source", RK_FIELD_TEXT, offsetof(RkFrame, source)},
    {"address", RK_FIELD_ADDRESS, offsetof(RkFrame, address)},
    {"inlined", RK_FIELD_BOOL, offsetof(RkFrame, inlined)},
    {"signal", RK_FIELD_BOOL, offsetof(RkFrame, signal)},
    {"guessed", RK_FIELD_BOOL, offsetof(RkFrame, guessed)},
    {"unwinding", RK_FIELD_BOOL, offsetof(RkFrame, unwinding)},
    {"repeats", RK_FIELD_U32, offsetof(RkFrame, repeats)},
    {"period", RK_FIELD_U32, offsetof(RkFrame, period)},
    {"omitted", RK_FIELD_U32, offsetof(RkFrame, omitted)},
    {"glue", RK_FIELD_BOOL, offsetof(RkFrame, glue)},
    {"locals", RK_FIELD_PAIRS, offsetof(RkFrame, locals)},
    {"checksums", RK_FIELD_PAIRS, offsetof(RkFrame, checksums)},
    {NULL},
};

GArray *rk_frames_new(void)
{
    // The array is given storage at once, since pointer arithmetic on NULL is undefined even for an
    // empty array.
    return g_array_sized_new(false, true, sizeof(RkFrame), 1);
}

void rk_frame_set_locals(RkFrame *frame, const char *lines)
{
    frame->locals = frame->checksums = NULL;
    if (!lines || !*lines) {
        return;
    }
    g_autoptr(GString) locals = g_string_new(NULL), checksums = g_string_new(NULL);
    g_auto(GStrv) split = g_strsplit(lines, "\n", -1);
    for (char **line = split; *line && **line; line++) {
        char *value = strchrnul(*line, '='), *checksum = strchr(value, '\t');
        if (checksum) {
            *checksum++ = '\0';
            g_string_append_printf(checksums, "%.*s=%s\n", (int)(value - *line), *line, checksum);
        }
        g_string_append_printf(locals, "%s\n", *line);
    }
    frame->locals = rk_text_intern(locals->str);
    frame->checksums = checksums->len ? rk_text_intern(checksums->str) : NULL;
}

void rk_frame_append_checksum(GString *value, GChecksum *checksum, bool is_partial)
{
    g_string_append_printf(value, "\t%.*s%s", CHECKSUM_DIGITS, g_checksum_get_string(checksum),
                           is_partial ? "?" : "");
}

bool rk_frame_is_in_source(const RkFrame *frame)
{
    return frame->line || (frame->file && frame->address);
}

bool rk_frame_is_python(const RkFrame *frame)
{
    return g_strcmp0(frame->language, "python") == 0;
}

bool rk_frame_is_python_library(const RkFrame *frame)
{
    const char *file = rk_frame_is_python(frame) ? frame->file : NULL;
    // Cython's tracebacks name its sources as they lay where the package was built.
    return file &&
           (g_str_has_prefix(file, "src/mpi4py/") || g_str_has_prefix(file, "mpi4py/MPI/") ||
            rk_path_is_in_python_package(file) || strstr(file, "/lib/python3") ||
            strstr(file, "/lib64/python3") || g_str_has_prefix(file, "<frozen ") ||
            g_str_equal(file, "<__array_function__ internals>")); // NumPy's, before 1.25.
}

bool rk_frame_same_place(const RkFrame *a, const RkFrame *b)
{
    return a->function == b->function && a->line == b->line && a->file == b->file &&
           a->module == b->module && a->address == b->address && a->signal == b->signal &&
           a->guessed == b->guessed && a->omitted == b->omitted && a->unwinding == b->unwinding;
}

guint rk_frame_hash(const RkFrame *frame)
{
    return (g_direct_hash(frame->function) * 31 + frame->line) * 31 + (guint)frame->address;
}

bool rk_frames_equal(const GArray *a, const GArray *b)
{
    for (size_t i = 0; a->len == b->len && i < a->len; i++) {
        const RkFrame *x = rk_frames_at(a, i), *y = rk_frames_at(b, i);
        if (!rk_frame_same_place(x, y) || x->repeats != y->repeats || x->period != y->period ||
            x->locals != y->locals || x->checksums != y->checksums) {
            return false;
        }
    }
    return a->len == b->len;
}

// Counts how often the @period frames at @start stand in a row. Groups do not nest, so a run ends
// at one that is folded already.
static size_t count_repeats(const GArray *frames, size_t start, size_t period)
{
    size_t end = start + period;
    while (end < frames->len && !rk_frames_at(frames, end)->repeats &&
           !rk_frames_at(frames, end - period)->repeats &&
           rk_frame_same_place(rk_frames_at(frames, end), rk_frames_at(frames, end - period))) {
        end++;
    }
    return (end - start) / period;
}

void rk_frames_fold_recursion(GArray *frames)
{
    size_t kept = 0;
    for (size_t at = 0; at < frames->len;) {
        RkFrame *first = rk_frames_at(frames, at);
        size_t group = first->repeats ? CLAMP(first->period, 1, frames->len - at) : 1;
        size_t covered = group;
        for (size_t period = 1; period <= MAX_PERIOD; period++) {
            size_t repeats = count_repeats(frames, at, period);
            if (repeats > 1 && repeats * period > covered) {
                group = period;
                covered = repeats * period;
            }
        }
        if (covered > group) {
            first->repeats = covered / group;
            first->period = group;
        }
        for (size_t i = 0; i < group; i++) {
            *rk_frames_at(frames, kept++) = first[i];
        }
        at += covered;
    }
    g_array_set_size(frames, kept);
}

// Returns the first index from @index on that is not inside a folded group.
static size_t group_boundary(const GArray *frames, size_t index)
{
    for (size_t back = 1; back < MAX_PERIOD; back++) {
        const RkFrame *frame = rk_frames_at(frames, index - back);
        if (frame->repeats && frame->period > back) {
            // A saved report may hold any period, so it is limited to the frames that there are.
            return index - back + MIN(frame->period, MAX_PERIOD);
        }
    }
    return index;
}

void rk_frames_limit_depth(GArray *frames)
{
    if (frames->len > MAX_UNFOLDED_DEPTH) {
        rk_frames_fold_recursion(frames);
    }
    if (frames->len <= MAX_DEPTH) {
        return;
    }
    size_t begin = group_boundary(frames, KEPT_AT_EACH_END);
    size_t end = group_boundary(frames, frames->len - KEPT_AT_EACH_END);
    RkFrame marker = {0};
    for (size_t i = begin; i < end; i++) {
        const RkFrame *frame = rk_frames_at(frames, i);
        marker.omitted += 1 + (frame->repeats ? (frame->repeats - 1) * frame->period : 0);
    }
    *rk_frames_at(frames, begin) = marker;
    g_array_remove_range(frames, begin + 1, end - begin - 1);
}

char *rk_frame_format_line(const RkFrame *frame)
{
    if (!frame->file || !rk_frame_is_in_source(frame)) {
        return NULL;
    }
    const char *name = rk_text_basename(frame->file);
    return frame->line ? g_strdup_printf("%s:%u", name, frame->line)
                       : g_strdup_printf("%s (line unknown, 0x%" PRIx64 ")", name, frame->address);
}
