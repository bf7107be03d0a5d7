#include "node/runtimes/python_stack.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

static bool is_evaluator(const RkFrame *frame)
{
    return g_strcmp0(frame->function, "_PyEval_EvalFrameDefault") == 0;
}

// Returns the index after the run of Python frames that begins at @first; or @first if it has no
// entry.
static size_t end_of_run(const GArray *python, size_t first)
{
    for (size_t i = first; i < python->len; i++) {
        if (g_array_index(python, RkPythonFrame, i).is_entry) {
            return i + 1;
        }
    }
    return first;
}

static void append_python(GArray *merged, const GArray *python, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        g_array_append_val(merged, g_array_index(python, RkPythonFrame, i).frame);
    }
}

// Puts each run of Python frames at its native frame. A run's anchor, an address on the native
// stack, identifies that frame even in a stripped interpreter. Without anchors, runs are matched to
// the evaluator's frames in order.
static bool merge_in_order(const GArray *python, const GArray *spans, const GArray *native,
                           GArray *merged)
{
    size_t first = 0, end = end_of_run(python, 0), copied = 0;
    bool has_anchors = end && g_array_index(python, RkPythonFrame, end - 1).anchor;
    for (size_t i = 0; i < spans->len; i++) {
        const RkSpan *span = &g_array_index(spans, RkSpan, i);
        uint64_t anchor = end > first ? g_array_index(python, RkPythonFrame, end - 1).anchor : 0;
        if (has_anchors ? i + 1 == spans->len || anchor < span->sp || anchor >= span[1].sp
                        : !is_evaluator(rk_frames_at(native, span->outermost))) {
            continue;
        }
        if (end == first) {
            return false;
        }
        g_array_append_vals(merged, rk_frames_at(native, copied), span->outermost - copied);
        copied = span->outermost;
        append_python(merged, python, first, end);
        first = end;
        end = end_of_run(python, first);
    }
    g_array_append_vals(merged, rk_frames_at(native, copied), native->len - copied);
    return first == python->len;
}

static void merge_as_block(const GArray *python, const GArray *native, GArray *merged)
{
    size_t at = 0;
    while (at < native->len && !is_evaluator(rk_frames_at(native, at))) {
        at++;
    }
    g_array_append_vals(g_array_set_size(merged, 0), native->data, at);
    append_python(merged, python, 0, python->len);
    g_array_append_vals(merged, rk_frames_at(native, at), native->len - at);
}

const char *rk_python_interleave(const RkPythonThread *thread, const GArray *spans, GArray *frames)
{
    g_autoptr(GArray) merged = rk_frames_new();
    bool is_ordered =
        thread->frames->len == 0 || merge_in_order(thread->frames, spans, frames, merged);
    if (!is_ordered) {
        merge_as_block(thread->frames, frames, merged);
    }
    if (merged->len) {
        g_array_append_vals(g_array_set_size(frames, 0), merged->data, merged->len);
    }
    return rk_text_intern(
        thread->is_damaged ? "its outer Python frames are unknown: they are damaged, or too many"
        : is_ordered       ? NULL
                           : "its Python and native stacks disagree, so each stands in one piece");
}
