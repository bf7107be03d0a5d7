#include "node/stacks/device_reader.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/waiter.h"
#include "node/stacks/frame_details.h"
#include "node/target/proc.h"

// Returns a thread of @rank that waits for the device, the main one if it does; else any; or NULL.
static const RkStack *find_host(const RkReport *report, uint32_t rank)
{
    const RkStack *found = NULL;
    int best = -1;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        int rating = 2 * (rk_stack_find_gpu_wait(stack) >= 0) + rk_stack_is_main(stack);
        if (rating > best && !stack->child && !stack->exception && !stack->gpu.kernel &&
            rk_rank_set_contains(stack->ranks, rank)) {
            found = stack;
            best = rating;
        }
    }
    return found;
}

// Puts the host's frames, up to its call into the GPU's runtime, before the kernel's.
static void put_under_host(RkStack *stack, const RkStack *host)
{
    uint32_t count = rk_stack_find_gpu_wait(host) + 1;
    g_array_prepend_vals(stack->frames, host->frames->data, count);
    stack->gpu.host_frames = count;
    stack->thread = host->thread;
}

static void quote(RkSourceCache *sources, RkFrame *frame, pid_t pid)
{
    if (rk_frame_is_users_line(frame)) {
        rk_frame_quote(sources, frame, pid, rk_proc_started_us(pid));
    }
}

static void join_waiters(GArray *waiters, const GArray *devices)
{
    bool is_alone = waiters->len == 0;
    RK_FOREACH_VALUE (RkWaiter, waiter, waiters) {
        if (devices->len > 0 && waiter->waits == RK_WAIT_GPU && !waiter->is_child) {
            waiter->awaited = RK_DEVICE_TID;
        }
    }
    RK_FOREACH_VALUE (RkWaiter, device, devices) {
        device->pid = is_alone ? 0 : g_array_index(waiters, RkWaiter, 0).pid;
        device->is_main = is_alone;
        g_array_append_vals(waiters, device, 1);
    }
}

void rk_device_read(RkDeviceStacks device, RkDeviceOwner owner, RkSourceCache *sources,
                    RkReport *report)
{
    const RkStack *host = find_host(report, owner.rank);
    while (device.stacks->len > 0) {
        RkStack *stack = g_ptr_array_steal_index(device.stacks, 0);
        RK_FOREACH_VALUE (RkFrame, frame, stack->frames) {
            quote(sources, frame, owner.pid);
        }
        rk_rank_set_add(stack->ranks, owner.rank);
        stack->pid = owner.pid;
        stack->program = host ? host->program : NULL;
        if (host && rk_stack_find_gpu_wait(host) >= 0) {
            put_under_host(stack, host);
        }
        rk_report_add_stack(report, stack);
    }
    RK_FOREACH_VALUE (RkWaiter, waiter, device.waiters) {
        quote(sources, &waiter->place, owner.pid);
    }
    join_waiters(owner.waiters, device.waiters);
    if (device.fault.kind) {
        device.fault.rank = owner.rank;
        g_array_append_val(report->failures, device.fault);
    }
    if (device.note) {
        rk_labels_add_rank(report->notes, owner.rank, NULL, device.note);
    }
    rk_device_stacks_clear(&device);
}
