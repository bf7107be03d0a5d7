#include "node/control/native_frames.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/control/user_libraries.h"
#include "node/doctor/paths.h"
#include "node/runtimes/frame_roles.h"
#include "node/stacks/frame_details.h"
#include "node/symbols/names.h"

#include <sys/stat.h>

static GPtrArray *read_stacks(const GPtrArray *inferiors, bool may_skip_symbols)
{
    GPtrArray *stacks = rk_native_stacks_new(inferiors);
    RK_FOREACH (RkNativeStack, stack, stacks) {
        stack->may_skip_symbols = may_skip_symbols;
    }
    if (inferiors->len > 0) {
        ((RkInferior *)inferiors->pdata[0])->backend->inspect->list_frames(stacks);
    }
    return stacks;
}

GPtrArray *rk_native_stacks_read(const GPtrArray *inferiors)
{
    return read_stacks(inferiors, false);
}

void rk_native_stacks_prepare_unwinding(const GPtrArray *inferiors)
{
    g_ptr_array_unref(read_stacks(inferiors, true));
}

RkNativeStack *rk_native_stack_read_as(RkNativeStack wanted)
{
    RkInferior *inferior = wanted.inferior;
    RkNativeStack *stack =
        rk_native_stack_new(inferior, wanted.thread ? wanted.thread : inferior->thread);
    stack->ends_without_symbols = wanted.ends_without_symbols;
    stack->last_address = wanted.last_address;
    stack->may_skip_symbols = true;
    g_autoptr(GPtrArray) stacks = RK_LIST(stack);
    inferior->backend->inspect->list_frames(stacks);
    return stack;
}

RkNativeStack *rk_native_stack_read(RkInferior *inferior)
{
    return rk_native_stack_read_as((RkNativeStack){inferior});
}

static bool *needs_exact_lines(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(bool)};
    return rk_inferior_part(inferior, &part);
}

void rk_native_frames_set_exact_lines(RkInferior *inferior, bool are_needed)
{
    *needs_exact_lines(inferior) = are_needed;
}

// Corrects the line from the debug information. That is slow, so it is done only during a smart
// step, or if the line is in a header.
static void mend_line(const RkInferior *inferior, uint64_t address, RkFrame *frame)
{
    RkFrame named = {frame->function, .module = frame->module};
    bool matters = frame->function && frame->line && !rk_frame_is_runtime(&named) &&
                   (*needs_exact_lines(inferior) || rk_path_is_header(frame->file));
    RkDebugInfo *info = matters ? rk_library_find_debug_info(inferior, &address) : NULL;
    if (info) {
        rk_debug_info_mend_line(info, address, frame);
    }
}

void rk_native_frame_take_instructions_line(const RkInferior *inferior, RkNativeFrame *native)
{
    uint64_t address = native->address;
    RkDebugInfo *info =
        native->line && native->function ? rk_library_find_debug_info(inferior, &address) : NULL;
    g_autoptr(GArray) frames = rk_frames_new();
    if (!info || !rk_debug_info_describe(info, address, &(RkFrame){0}, frames)) {
        return;
    }
    // At the first instruction of an inlined function, the debugger shows the call instead.
    const RkFrame *innermost = rk_frames_at(frames, frames->len - 1);
    bool is_same_function =
        !innermost->inlined ||
        (innermost->function &&
         g_str_equal(rk_name_shorten(innermost->function), rk_name_shorten(native->function)));
    if (is_same_function && innermost->line) {
        native->file = innermost->file;
        native->line = innermost->line;
    }
}

RkFrame rk_frame_from_native(const RkInferior *inferior, const RkNativeFrame *native)
{
    const char *path = rk_library_path_at(inferior, native->address);
    g_autoptr(GArray) frames = rk_frames_new();
    g_array_set_size(frames, 1);
    RkFrame *frame = rk_frames_at(frames, 0);
    *frame = (RkFrame){native->function, native->file,
                       path && *path ? rk_text_intern(rk_text_basename(path)) : NULL,
                       .line = native->line, .glue = rk_path_is_python_stdlib_module(path)};
    if (native->level == 0) {
        mend_line(inferior, native->address, frame);
    }
    rk_glue_mark(inferior->pool->glue, frames, NULL);
    return *frame;
}

void rk_frame_quote_native(const RkInferior *inferior, RkFrame *frame, uint64_t address)
{
    if (frame->line) {
        struct stat built = {0};
        stat(rk_library_path_at(inferior, address), &built);
        rk_frame_quote(inferior->pool->sources, frame, inferior->pid,
                       built.st_mtime * G_USEC_PER_SEC);
    }
}

bool rk_native_frame_is_users(const RkInferior *inferior, const RkNativeFrame *native)
{
    RkFrame frame = rk_frame_from_native(inferior, native);
    return rk_frame_is_users_line(&frame);
}

RkPlace rk_place_from_frame(const RkFrame *frame)
{
    return (RkPlace){frame->function ? rk_name_shorten(frame->function) : NULL, frame->file,
                     frame->line, frame->file && frame->line ? NULL : frame->module, frame->source};
}
