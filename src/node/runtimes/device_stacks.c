#include "node/runtimes/device_stacks.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/kernel_names.h"
#include "node/runtimes/waiter.h"
#include "node/symbols/names.h"

#include <string.h>

enum {
    INSTRUCTION_BYTES = 16,
    MAX_SET_CHARS = 40,
};

// By their numbers in cudadebugger.h. Each completes "rank 3 ...".
static const char *const descriptions[] = {
    [4] = "ran an illegal instruction",
    [5] = "went outside its shared or local memory",
    [6] = "used a misaligned address",
    [7] = "used an address in the wrong memory space",
    [8] = "jumped to an invalid address",
    [9] = "overflowed its stack",
    [10] = "used an illegal address",
    [RK_CUDA_ASSERTION] = "failed an assertion",
    [14] = "used an illegal address",
    [17] = "went outside its cluster's shared memory",
    [18] = "used a block that is not in its cluster",
    [19] = "overwrote its stack",
    [23] = "jumped to a misaligned address",
    [29] = "used an invalid address in constant memory",
    [30] = "used an illegal address",
    [35] = "overflowed its stack",
};

// Threads that are at the same place in the source.
typedef struct {
    RkStack *stack;
    const RkCudaGroup *first;
    GArray *members; // RkCudaThread
} ThreadGroup;

static void thread_group_clear(gpointer thread_group)
{
    g_array_unref(((ThreadGroup *)thread_group)->members);
}

static RkCubin *find_cubin(const RkCudaDump *dump, uint64_t address)
{
    RK_FOREACH (RkCubin, cubin, dump->cubins) {
        if (rk_cubin_find_symbol(cubin, address)) {
            return cubin;
        }
    }
    return NULL;
}

static const char *find_symbol(const RkCudaDump *dump, uint64_t address)
{
    const RkCubin *cubin = find_cubin(dump, address);
    return cubin ? rk_cubin_find_symbol(cubin, address) : NULL;
}

static void describe(const RkCudaDump *dump, uint64_t address, GArray *frames)
{
    RkCubin *cubin = find_cubin(dump, address);
    if (cubin) {
        rk_cubin_describe(cubin, address,
                          rk_kernel_name(rk_cubin_find_symbol(cubin, address)).function, frames);
    } else {
        g_array_append_vals(frames,
                            &(RkFrame){.language = rk_text_intern("cuda"), .address = address}, 1);
    }
}

// Returns the barrier's address, or 0. A thread that waits at one is seen on it, or just past it.
static uint64_t find_barrier(const RkCudaDump *dump, const RkCudaGroup *group)
{
    uint64_t address = g_array_index(group->addresses, uint64_t, 0);
    const RkCubin *cubin = find_cubin(dump, address);
    if (group->is_running || group->exception) {
        return 0;
    }
    if (cubin && rk_cubin_is_barrier(cubin, address)) {
        return address;
    }
    if (cubin && rk_cubin_is_barrier(cubin, address - INSTRUCTION_BYTES)) {
        return address - INSTRUCTION_BYTES;
    }
    return group->is_at_barrier ? address : 0;
}

static const char *format_dim(RkDim3 value, RkDim3 shape)
{
    return shape.y <= 1 && shape.z <= 1
               ? rk_text_intern_printf("%u", value.x)
               : rk_text_intern_printf("(%u,%u,%u)", value.x, value.y, value.z);
}

const RkFrame *rk_device_find_place(const GArray *frames)
{
    for (size_t i = frames->len; i-- > 0;) {
        const RkFrame *frame = rk_frames_at(frames, i);
        if (frame->line && !rk_frame_is_runtime(frame)) {
            return frame;
        }
    }
    return frames->len ? rk_frames_at(frames, frames->len - 1) : NULL;
}

static const char *name_place(const GArray *frames)
{
    const RkFrame *place = rk_device_find_place(frames);
    g_autofree char *line = place && place->line ? rk_frame_format_line(place) : NULL;
    return rk_text_intern(line ? line : place ? rk_name_shorten(place->function) : NULL);
}

const char *rk_device_name_stop(const GArray *fault, const GArray *stopped)
{
    const char *name = name_place(stopped);
    return name == name_place(fault) ? NULL : name;
}

static void describe_callers(const RkCudaDump *dump, const RkCudaGroup *group, GArray *frames)
{
    for (size_t i = group->addresses->len; i-- > 1;) {
        describe(dump, g_array_index(group->addresses, uint64_t, i) - INSTRUCTION_BYTES, frames);
    }
}

static const char *name_stop(const RkCudaDump *dump, const RkCudaGroup *group, const GArray *fault)
{
    g_autoptr(GArray) stopped = rk_frames_new();
    describe_callers(dump, group, stopped);
    describe(dump, g_array_index(group->addresses, uint64_t, 0), stopped);
    return rk_device_name_stop(fault, stopped);
}

static RkStack *make_stack(const RkCudaDump *dump, const RkCudaGroup *group)
{
    RkStack *stack = rk_stack_new();
    const uint64_t *addresses = (const uint64_t *)group->addresses->data;
    uint64_t barrier = find_barrier(dump, group);
    // Exceptions are imprecise: a warp runs on for a while after its fault, and may even have
    // returned from the function.
    bool has_left =
        group->fault && find_symbol(dump, group->fault) != find_symbol(dump, addresses[0]);
    if (!has_left) {
        describe_callers(dump, group, stack->frames);
    }
    if (group->kernel || group->fault) {
        describe(dump,
                 group->fault ? group->fault
                 : barrier    ? barrier
                              : addresses[0],
                 stack->frames);
    }
    stack->failed = group->exception != 0;
    stack->gpu.stopped_at = group->fault ? name_stop(dump, group, stack->frames) : NULL;
    stack->gpu.at_barrier = barrier != 0;
    stack->gpu.kernel = rk_text_intern("?");
    if (group->kernel) {
        const char *symbol = find_symbol(dump, group->kernel->entry);
        RkKernelName name = symbol ? rk_kernel_name(symbol) : (RkKernelName){stack->gpu.kernel};
        stack->gpu.kernel = name.function;
        stack->gpu.region = name.region;
        stack->gpu.grid = format_dim(group->kernel->grid, group->kernel->grid);
        stack->gpu.block = format_dim(group->kernel->block, group->kernel->block);
    }
    return stack;
}

static int compare_dims(RkDim3 a, RkDim3 b)
{
    return a.z != b.z   ? (a.z > b.z) - (a.z < b.z)
           : a.y != b.y ? (a.y > b.y) - (a.y < b.y)
                        : (a.x > b.x) - (a.x < b.x);
}

static int compare_members(gconstpointer first, gconstpointer second)
{
    const RkCudaThread *a = first, *b = second;
    int order = compare_dims(a->block, b->block);
    return order ? order : compare_dims(a->thread, b->thread);
}

// Returns the blocks or the threads of @thread_group as a list such as "0-3,8" or, if they do not
// fit that form, as their bounds.
static const char *list_members(const ThreadGroup *thread_group, bool wants_blocks)
{
    RkDim3 shape =
        wants_blocks ? thread_group->first->kernel->grid : thread_group->first->kernel->block;
    g_autoptr(RkRankSet) set = rk_rank_set_new();
    const RkDim3 *least = NULL, *most = NULL;
    RK_FOREACH_VALUE (const RkCudaThread, member, thread_group->members) {
        const RkDim3 *index = wants_blocks ? &member->block : &member->thread;
        least = !least || compare_dims(*index, *least) < 0 ? index : least;
        most = !most || compare_dims(*index, *most) > 0 ? index : most;
        rk_rank_set_add(set, MIN(index->x, RK_MAX_RANKS - 1));
    }
    g_assert(least && most);
    g_autofree char *text = rk_rank_set_format(set);
    return compare_dims(*least, *most) == 0 ? format_dim(*least, shape)
           : shape.y <= 1 && shape.z <= 1 && most->x < RK_MAX_RANKS && strlen(text) < MAX_SET_CHARS
               ? rk_text_intern(text)
               : rk_text_intern_printf("%s..%s", format_dim(*least, shape),
                                       format_dim(*most, shape));
}

static GArray *gather(const RkCudaDump *dump, GPtrArray *stacks)
{
    GArray *thread_groups = g_array_new(false, false, sizeof(ThreadGroup));
    g_array_set_clear_func(thread_groups, thread_group_clear);
    RK_FOREACH (const RkCudaGroup, group, dump->groups) {
        g_autoptr(RkStack) stack = make_stack(dump, group);
        guint index = stacks->len;
        if (!g_ptr_array_find_with_equal_func(stacks, stack, rk_stack_equal, &index)) {
            ThreadGroup thread_group = {stack, group,
                                        g_array_new(false, false, sizeof(RkCudaThread))};
            g_array_append_val(thread_groups, thread_group);
            g_ptr_array_add(stacks, g_steal_pointer(&stack));
        } else if (((RkStack *)stacks->pdata[index])->gpu.stopped_at != stack->gpu.stopped_at) {
            ((RkStack *)stacks->pdata[index])->gpu.stopped_at = NULL;
        }
        g_array_append_vals(g_array_index(thread_groups, ThreadGroup, index).members,
                            group->members->data, group->members->len);
    }
    RK_FOREACH_VALUE (const ThreadGroup, thread_group, thread_groups) {
        if (thread_group->members->len > 0) {
            g_array_sort(thread_group->members, compare_members);
            thread_group->stack->threads = thread_group->members->len;
            thread_group->stack->gpu.in_blocks = list_members(thread_group, true);
            thread_group->stack->gpu.in_threads = list_members(thread_group, false);
        }
    }
    return thread_groups;
}

static RkCudaThread first_member(const ThreadGroup *thread_group)
{
    return g_array_index(thread_group->members, RkCudaThread, 0);
}

static RkFailure describe_fault(RkDeviceFault fault, const RkGpuThreads *gpu)
{
    const char *description =
        fault.exception < G_N_ELEMENTS(descriptions) ? descriptions[fault.exception] : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(
        text, "%s on %s, in ",
        description ? description : rk_text_intern_printf("raised exception %u", fault.exception),
        fault.device < 0 ? "its GPU" : rk_text_intern_printf("GPU %u", (uint32_t)fault.device));
    if (fault.n_threads == 0) {
        g_string_append(text, "threads that had ended when it was seen");
    } else if (fault.n_threads == 1) {
        g_string_append_printf(text, "%s, block %s, thread %s", rk_gpu_name_kernel(gpu),
                               gpu->in_blocks, gpu->in_threads);
    } else {
        // Most exceptions are a whole warp's, and do not say which thread raised them.
        g_string_append_printf(text, "%s, block%s %s, %s of threads %s", rk_gpu_name_kernel(gpu),
                               rk_gpu_is_several(gpu->in_blocks) ? "s" : "", gpu->in_blocks,
                               fault.exception == RK_CUDA_ASSERTION ? "each" : "one or more",
                               gpu->in_threads);
    }
    return (RkFailure){
        .kind = RK_VERDICT_GPU_FAULT,
        .text = rk_text_intern(text->str),
        .advice = rk_text_intern("Kernels run apart from the host, which learns of a fault only in "
                                 "a later call; with CUDA_LAUNCH_BLOCKING=1 that is the launch."),
    };
}

void rk_device_stacks_set_fault(RkDeviceStacks *device, RkDeviceFault fault,
                                const RkGpuThreads *threads)
{
    device->fault = describe_fault(fault, threads);
    if (!device->note && !fault.has_address && fault.exception != RK_CUDA_ASSERTION) {
        device->note = rk_text_intern("its GPU has not recorded which instruction raised the "
                                      "fault, so that may lie before the place shown");
    }
}

static bool has_block(const ThreadGroup *thread_group, RkDim3 block)
{
    RK_FOREACH_VALUE (const RkCudaThread, member, thread_group->members) {
        if (compare_dims(member->block, block) == 0) {
            return true;
        }
    }
    return false;
}

// Returns the largest group of threads that waits at a barrier in the first block of @suspect, or
// NULL.
static const ThreadGroup *find_held_up(const GArray *thread_groups, const ThreadGroup *suspect)
{
    const ThreadGroup *found = NULL;
    RK_FOREACH_VALUE (const ThreadGroup, thread_group, thread_groups) {
        if (thread_group->stack->gpu.at_barrier && !suspect->stack->gpu.at_barrier &&
            thread_group->first->kernel == suspect->first->kernel &&
            has_block(thread_group, first_member(suspect).block) &&
            (!found || thread_group->members->len > found->members->len)) {
            found = thread_group;
        }
    }
    return found;
}

// Returns the group that most likely holds the kernel up. Threads that others wait for are
// preferred, and threads that wait themselves come last.
static const ThreadGroup *find_suspect(const GArray *thread_groups)
{
    const ThreadGroup *best = NULL;
    int best_rating = 0;
    RK_FOREACH_VALUE (const ThreadGroup, thread_group, thread_groups) {
        int rating = !thread_group->stack->gpu.at_barrier +
                     (find_held_up(thread_groups, thread_group) != NULL);
        if (!best || rating > best_rating ||
            (rating == best_rating && thread_group->members->len < best->members->len)) {
            best = thread_group;
            best_rating = rating;
        }
    }
    return best;
}

static void add_waiter(GArray *waiters, const ThreadGroup *thread_group, const char *who)
{
    const RkFrame *place = rk_stack_activity(thread_group->stack).place;
    RkWaiter waiter = {.tid = RK_DEVICE_TID - (pid_t)waiters->len,
                       .who = who,
                       .place = place ? *place : (RkFrame){0}};
    if (thread_group->stack->gpu.at_barrier) {
        waiter.waits = RK_WAIT_GPU_BARRIER;
        waiter.awaited = waiter.tid - 1;
    }
    g_array_append_val(waiters, waiter);
}

static void list_waiters(const GArray *thread_groups, GArray *waiters)
{
    const ThreadGroup *suspect = find_suspect(thread_groups),
                      *held = find_held_up(thread_groups, suspect);
    const RkCudaKernel *kernel = suspect->first->kernel;
    const char *thread = format_dim(first_member(suspect).thread, kernel->block),
               *block = rk_text_intern_printf("block %s of %s",
                                              format_dim(first_member(suspect).block, kernel->grid),
                                              rk_gpu_name_kernel(&suspect->stack->gpu));
    if (held) {
        add_waiter(waiters, held, block);
    }
    add_waiter(waiters, suspect,
               held ? rk_text_intern_printf("its thread %s", thread)
                    : rk_text_intern_printf("thread %s in %s", thread, block));
}

static const char *check_lines(const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (frame->line) {
            return NULL;
        }
    }
    return rk_text_intern_printf("%s has no lines; build it with nvcc's -lineinfo, or -G",
                                 rk_gpu_name_kernel(&stack->gpu));
}

RkDeviceStacks rk_device_stacks_read(const RkCudaDump *dump)
{
    RkDeviceStacks device = {g_ptr_array_new_with_free_func((GDestroyNotify)rk_stack_free),
                             .waiters = g_array_new(false, false, sizeof(RkWaiter))};
    g_autoptr(GArray) thread_groups = gather(dump, device.stacks);
    const ThreadGroup *failed = NULL;
    RK_FOREACH_VALUE (const ThreadGroup, thread_group, thread_groups) {
        failed = !failed && thread_group->stack->failed ? thread_group : failed;
    }
    device.note = thread_groups->len == 0
                      ? rk_text_intern("no kernel was running on its GPU")
                      : check_lines((failed ? failed : find_suspect(thread_groups))->stack);
    if (failed) {
        const RkCudaGroup *group = failed->first;
        RkDeviceFault fault = {group->exception, group->device, failed->members->len,
                               group->fault != 0};
        rk_device_stacks_set_fault(&device, fault, &failed->stack->gpu);
    } else if (thread_groups->len > 0) {
        list_waiters(thread_groups, device.waiters);
    }
    return device;
}

void rk_device_stacks_clear(RkDeviceStacks *device)
{
    g_clear_pointer(&device->stacks, g_ptr_array_unref);
    g_clear_pointer(&device->waiters, g_array_unref);
}
