#include "node/control/frame_selection.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/control/gpu_faults.h"
#include "node/control/post_mortem.h"
#include "node/control/shown_frames.h"
#include "node/stacks/frame_details.h"

static void set_place(RkInferior *inferior, const RkFrame *frame, int level)
{
    inferior->place = *frame;
    inferior->frame = level;
    inferior->is_frame_chosen = false;
    inferior->user_state->source = (RkSourcePosition){0};
}

void rk_frame_select(RkInferior *inferior, const RkNativeFrame *frame)
{
    RkFrame place = rk_frame_from_native(inferior, frame);
    rk_frame_quote_native(inferior, &place, frame->address);
    set_place(inferior, &place, frame->level);
}

// Python keeps a path as it was given, and has names such as "<string>" for code without a file.
static const char *locate(const RkInferior *inferior, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, inferior->folder);
    return *file == '<' ? file : rk_text_intern(path);
}

void rk_frame_select_python(RkInferior *inferior, const RkFrame *frame, int level)
{
    RkFrame place = *frame;
    place.file = locate(inferior, frame->file);
    rk_frame_quote(inferior->pool->sources, &place, inferior->pid, 0);
    set_place(inferior, &place, 0);
    inferior->python_level = level;
}

static void select_mixed(RkInferior *inferior, const RkMixedFrame *mixed)
{
    if (mixed->python_level < 0) {
        rk_frame_select(inferior, &mixed->native);
    } else {
        rk_frame_select_python(inferior, &mixed->frame, mixed->python_level);
    }
}

bool rk_frame_is_on_selected_line(const RkInferior *inferior, const RkNativeFrame *frame)
{
    RkFrame place = rk_frame_from_native(inferior, frame);
    return rk_frame_same_place(&place, &inferior->place);
}

bool rk_frame_is_in_selected_function(const RkInferior *inferior, const RkNativeFrame *frame)
{
    return rk_frame_from_native(inferior, frame).function == inferior->place.function;
}

void rk_frames_select_users(const GPtrArray *inferiors, GPtrArray *callees)
{
    g_autoptr(GPtrArray) natives = rk_native_stacks_read(inferiors);
    RK_FOREACH (const RkNativeStack, native, natives) {
        RkInferior *inferior = native->inferior;
        g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
        const RkMixedFrame *mixed = rk_mixed_stack_find_users(&stack);
        if (mixed) {
            select_mixed(inferior, mixed);
            inferior->is_frame_chosen = inferior->frame > 0;
        } else {
            rk_frame_select(inferior, &(RkNativeFrame){0});
        }
        if (callees) {
            g_ptr_array_add(callees,
                            mixed ? (gpointer)rk_mixed_stack_name_callee(&stack, mixed) : NULL);
        }
    }
}

void rk_frame_reply(const RkInferior *inferior, RkAnswers *answers)
{
    RkSelectedFrame selected = {rk_place_from_frame(&inferior->place)};
    rk_inferior_reply(inferior, answers, &rk_selected_frame_schema, &selected);
}

static void refuse_move(const RkInferior *inferior, int count, RkAnswers *answers)
{
    RkInspectRefusal refusal = {count < 0 ? RK_INSPECT_NO_INNER_FRAME : RK_INSPECT_NO_OUTER_FRAME};
    rk_inferior_refuse(inferior, answers, &rk_inspect_refusal_schema, &refusal);
}

// In a thread that runs Python, `up` and `down` count only the frames that are shown. Returns false
// for any other thread.
static bool move_under_python(const RkNativeStack *native, int count, RkAnswers *answers)
{
    RkInferior *inferior = native->inferior;
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    const RkMixedFrame *from =
        stack.has_python ? rk_mixed_stack_find_selected(&stack, inferior) : NULL;
    const RkMixedFrame *to = from ? rk_mixed_stack_move(&stack, from, count) : NULL;
    if (to && to != from) {
        select_mixed(inferior, to);
    }
    if (to) {
        rk_frame_reply(inferior, answers);
    } else if (from) {
        refuse_move(inferior, count, answers);
    }
    return from != NULL;
}

// At an uncaught exception the native frames are only Rankle's own, so numbers count the
// traceback's, from the one that raised. Returns false for any other thread.
static bool select_in_traceback(const RkNativeStack *native, int number, RkAnswers *answers)
{
    const RkPostMortem *post_mortem = rk_post_mortem_find(native->inferior, native->thread);
    if (!post_mortem) {
        return false;
    }
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    const RkMixedFrame *raiser = &g_array_index(stack.frames, RkMixedFrame, stack.n_earlier);
    const RkMixedFrame *mixed = rk_mixed_stack_move(&stack, raiser, MAX(number, 0));
    if (mixed) {
        select_mixed(native->inferior, mixed);
        rk_frame_reply(native->inferior, answers);
    } else {
        refuse_move(native->inferior, number, answers);
    }
    return true;
}

static void select_by_number(const GPtrArray *natives, int number, bool is_relative,
                             RkAnswers *answers)
{
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autofree int *levels = g_new(int, natives->len);
    RK_FOREACH (RkNativeStack, native, natives) {
        if (!(is_relative ? move_under_python : select_in_traceback)(native, number, answers)) {
            levels[wanted->len] = MAX(number + (is_relative ? native->inferior->frame : 0), 0);
            g_ptr_array_add(wanted, native);
        }
    }
    // The frame may be further out than those that have been listed.
    if (wanted->len > 0) {
        ((RkNativeStack *)wanted->pdata[0])->inferior->backend->inspect->read_frame(wanted, levels);
    }
    RK_FOREACH (const RkNativeStack, native, wanted) {
        RkInferior *inferior = native->inferior;
        const RkNativeFrame *frame = rk_native_stack_at(native, 0);
        if (native->frames->len == 0 || (is_relative && number < 0 && inferior->frame == 0)) {
            refuse_move(inferior, number, answers);
            continue;
        }
        if (frame->level != inferior->frame || rk_frame_is_python(&inferior->place)) {
            rk_frame_select(inferior, frame);
        }
        rk_frame_reply(inferior, answers);
    }
}

static void select_by_place(const RkNativeStack *native, char *place, RkAnswers *answers)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    RK_FOREACH_VALUE (const RkMixedFrame, mixed, stack.frames) {
        g_autofree char *line = rk_frame_format_line(&mixed->frame);
        if (place &&
            (g_strcmp0(mixed->frame.function, place) == 0 || g_strcmp0(line, place) == 0)) {
            select_mixed(native->inferior, mixed);
            rk_frame_reply(native->inferior, answers);
            return;
        }
    }
    rk_inferior_refuse(native->inferior, answers, &rk_inspect_refusal_schema,
                       &(RkInspectRefusal){RK_INSPECT_NO_FRAME_AT, place});
}

static void select_in_list(const RkNativeStack *native, int index)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    g_autoptr(GPtrArray) shown = rk_mixed_stack_list_shown(&stack);
    if (index >= 0 && (size_t)index < shown->len) {
        select_mixed(native->inferior, shown->pdata[index]);
    }
}

void rk_frames_select(const GPtrArray *inferiors, const RkSelectFrame *request, RkAnswers *answers)
{
    if (request->choice == RK_FRAME_IN_LIST && request->number == 0) {
        rk_frames_select_users(inferiors, NULL);
        return;
    }
    g_autoptr(GPtrArray) natives = rk_native_stacks_read(inferiors);
    if (request->choice == RK_FRAME_AT_LEVEL || request->choice == RK_FRAME_OUTWARDS) {
        select_by_number(natives, request->number, request->choice == RK_FRAME_OUTWARDS, answers);
        return;
    }
    RK_FOREACH (const RkNativeStack, native, natives) {
        if (request->choice == RK_FRAME_AT_PLACE) {
            select_by_place(native, request->place, answers);
        } else {
            select_in_list(native,
                           request->number - rk_gpu_find_fault(native->inferior, &(RkPlace){0}));
        }
    }
}

static void list_frames(const RkNativeStack *native, RkAnswers *answers)
{
    g_auto(RkMixedStack) stack = rk_mixed_stack_from_native(native);
    g_autoptr(GPtrArray) shown = rk_mixed_stack_list_shown(&stack);
    RkFrameList list = {.callee =
                            shown->len ? rk_mixed_stack_name_callee(&stack, shown->pdata[0]) : NULL,
                        .is_warp_at_fault = rk_gpu_focus_is_at_fault(native->inferior)};
    RkPlace fault;
    list.begins_with_fault = rk_gpu_find_fault(native->inferior, &fault);
    if (list.begins_with_fault) {
        *(RkPlace *)rk_schema_list_add(&rk_place_schema, &list.frames) = fault;
    }
    RK_FOREACH (const RkMixedFrame, mixed, shown) {
        list.n_earlier += mixed < (RkMixedFrame *)stack.frames->data + stack.n_earlier;
        RkPlace *place = rk_schema_list_add(&rk_place_schema, &list.frames);
        *place = rk_place_from_frame(&mixed->frame);
        place->file = place->file && place->line ? locate(native->inferior, place->file) : NULL;
    }
    rk_inferior_reply(native->inferior, answers, &rk_frame_list_schema, &list);
    rk_schema_clear(&rk_frame_list_schema, &list);
}

void rk_frames_list(const GPtrArray *inferiors, RkAnswers *answers)
{
    g_autoptr(GPtrArray) natives = rk_native_stacks_read(inferiors);
    RK_FOREACH (const RkNativeStack, native, natives) {
        list_frames(native, answers);
    }
}
