#include "node/control/gpu_faults.h"

#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/control/native_frames.h"
#include "node/runtimes/device_stacks.h"

void rk_gpu_append_frames(const RkNativeStack *stack, size_t index, GArray *frames)
{
    const RkInferior *inferior = stack->inferior;
    for (size_t i = stack->frames->len; i-- > index;) {
        RkFrame frame = rk_frame_from_native(inferior, rk_native_stack_at(stack, i));
        frame.language = rk_text_intern(inferior->backend->gpu->language);
        frame.module = NULL;
        g_array_append_val(frames, frame);
    }
}

GArray *rk_gpu_fault_frames(const RkGpuFault *fault)
{
    // A function has the same address in its frame as those that are inlined in it.
    const RkNativeStack *stack = fault->stack;
    size_t caller = 0;
    while (caller < stack->frames->len &&
           (fault->has_left ||
            rk_native_stack_at(stack, caller)->address == rk_native_stack_at(stack, 0)->address)) {
        caller++;
    }
    GArray *frames = rk_frames_new();
    rk_gpu_append_frames(stack, caller, frames);
    return g_array_append_vals(frames, fault->frames->data, fault->frames->len);
}

// Sets @raised to the user's frame at the selected thread's fault, and @stopped to the one in which
// it has stopped. Returns false unless there is a fault, and those differ.
static bool find_frames(const RkInferior *inferior, RkFrame *raised, RkFrame *stopped)
{
    const RkGpuFault *fault = rk_gpu_fault_in_focus(inferior);
    if (!fault || !fault->address) {
        return false;
    }
    g_autoptr(GArray) at_fault = rk_gpu_fault_frames(fault), at_stop = rk_frames_new();
    rk_gpu_append_frames(fault->stack, 0, at_stop);
    *raised = *rk_device_find_place(at_fault);
    *stopped = at_stop->len ? *rk_device_find_place(at_stop) : inferior->place;
    return at_stop->len == 0 || rk_device_name_stop(at_fault, at_stop);
}

bool rk_gpu_find_fault(const RkInferior *inferior, RkPlace *place)
{
    RkFrame raised, stopped;
    bool is_found = find_frames(inferior, &raised, &stopped);
    if (is_found) {
        *place = rk_place_from_frame(&raised);
    }
    return is_found;
}

bool rk_gpu_move_to_fault(const RkInferior *inferior, RkPlace *place, RkPlace **warp_place)
{
    RkFrame raised, stopped;
    if (!find_frames(inferior, &raised, &stopped) || stopped.file != inferior->place.file ||
        stopped.line != inferior->place.line) {
        return false;
    }
    *warp_place = rk_gpu_focus_is_at_fault(inferior) ? g_memdup2(place, sizeof *place) : NULL;
    rk_frame_quote_native(inferior, &raised, rk_gpu_fault_in_focus(inferior)->address);
    *place = rk_place_from_frame(&raised);
    return true;
}
