#include "node/stacks/stuck_handler.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/ledger.h"
#include "common/rank_interface/signal_set.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/thread_owners.h"
#include "node/symbols/unwind.h"
#include "node/target/endless_loop.h"
#include "node/target/proc.h"
#include "node/target/signal_frame.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    MAX_HANDLER_FRAMES = 256,
};

// The C library holds its own locks only briefly, unless the fault came while one was held.
#define LIBC_LOCKS "__lll_lock_wait_private __GI___lll_lock_wait_private"
#define PAUSES "pause __libc_pause sigsuspend __sigsuspend __GI___sigsuspend"

// A handler for one of these may end a wait, or jump out of it.
#define WAKING_SIGNALS                                                                             \
    (RK_SIGNAL_BIT(SIGALRM) | RK_SIGNAL_BIT(SIGCHLD) | RK_SIGNAL_BIT(SIGIO) |                      \
     ~(RK_SIGNAL_BIT(RK_TIMER_SIGNAL + 2) - 1))

// Returns the index of the innermost call of a signal handler, or -1.
static int find_signal_frame(const RkStack *stack)
{
    int index = (int)stack->frames->len - 1;
    while (index >= 0 && !rk_frames_at(stack->frames, index)->signal) {
        index--;
    }
    return index;
}

static bool has_function(const RkStack *stack, size_t from, size_t to, const char *patterns)
{
    for (size_t i = from; i < to; i++) {
        if (rk_text_matches(rk_frames_at(stack->frames, i)->function, patterns)) {
            return true;
        }
    }
    return false;
}

// A handler of the program's that ends by jumping to the C library leaves only that one's frames.
static bool is_runtimes_handler(const RkStack *stack, size_t signal_frame)
{
    bool has_library = false;
    for (size_t i = signal_frame + 1; i < stack->frames->len; i++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (!rk_frame_is_runtime(frame)) {
            return false;
        }
        has_library |= !rk_module_is_libc(frame->module) && frame->module != stack->program;
    }
    return has_library;
}

static bool sleeps_without_timeout(const RkThreadView *view)
{
    return view->waiter.is_asleep && !view->waiter.is_timed &&
           rk_registers_call_argument(&view->thread->registers, 1) & FUTEX_PRIVATE_FLAG;
}

static bool is_blocked(const RkThreadView *view)
{
    return sleeps_without_timeout(view) || view->waiter.waits == RK_WAIT_REGION ||
           (view->waiter.waits == RK_WAIT_JOIN && !view->waiter.is_timed);
}

static bool may_be_woken(const RkThreadView *view, const GArray *views)
{
    RK_FOREACH_VALUE (const RkThreadView, other, views) {
        bool is_awaited = other->waiter.tid == view->waiter.awaited;
        if (other != view && !is_blocked(other) &&
            (is_awaited || (!other->waiter.is_idle && !view->waiter.awaited))) {
            return true;
        }
    }
    return false;
}

static bool seems_to_wait_for_ever(const RkThreadView *view, const GArray *views,
                                   size_t signal_frame)
{
    const RkStack *stack = view->stack;
    size_t depth = stack->frames->len;
    long call = view->thread->registers.system_call;
    bool pauses = has_function(stack, depth - 1, depth, PAUSES);
    // A handler that brings the ranks together means to shut the job down.
    for (size_t i = signal_frame; i < depth; i++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        RkMpiCall mpi;
        if (frame->function && rk_mpi_call_from_function(frame->function, false, &mpi)) {
            return mpi.kind == RK_MPI_FINALIZE || mpi.kind == RK_MPI_COLLECTIVE;
        }
    }
    // The handlers of MPI and of the languages' runtimes never recover.
    if (is_runtimes_handler(stack, signal_frame) &&
        (pauses || rk_thread_is_in_futex(view->thread) || call == SYS_clock_nanosleep ||
         call == SYS_nanosleep)) {
        return true;
    }
    return (pauses && !may_be_woken(view, views)) ||
           (sleeps_without_timeout(view) &&
            (has_function(stack, signal_frame, depth, LIBC_LOCKS) || !may_be_woken(view, views)));
}

// The job is ended for this, so it takes every thread as able to act that is not known to be
// unable.
static bool is_hopeless(const RkThreadView *view, const GArray *views, const RkSnapshot *snapshot,
                        size_t signal_frame)
{
    const RkStack *stack = view->stack;
    bool is_locked = has_function(stack, signal_frame, stack->frames->len, LIBC_LOCKS);
    if (!sleeps_without_timeout(view) || !(is_locked || view->waiter.waits == RK_WAIT_MUTEX ||
                                           view->waiter.waits == RK_WAIT_RWLOCK)) {
        return false;
    }
    // Such a handler would end the process if it got the lock.
    if (is_locked && is_runtimes_handler(stack, signal_frame)) {
        return true;
    }
    RK_FOREACH_VALUE (const RkThreadView, other, views) {
        bool is_mpis =
            rk_stack_works_only_for_mpi(other->stack) && other->waiter.tid != view->waiter.awaited;
        if (!is_blocked(other) && !is_mpis && view->waiter.awaited != view->waiter.tid) {
            return false;
        }
    }
    return !(rk_proc_status_mask(snapshot->pid, "SigCgt") & WAKING_SIGNALS);
}

static bool read_code(uint64_t address, void *buffer, size_t size, void *memory)
{
    return rk_memory_read_constant(memory, address, buffer, size) == size;
}

// Goes outwards through the signal handlers that the thread is in, since a handler may itself fault
// or abort. Returns the outermost fault, and whether a frame above it @loops for ever.
static RkFault unwind_handlers(const RkThreadView *view, const RkSnapshot *snapshot,
                               RkModuleCache *modules, bool *loops)
{
    RkFault fault = {0};
    bool has_loop = false, is_in_libc = true;
    RkUnwinder unwinder = rk_unwinder_start(modules, snapshot, &view->thread->registers);
    for (size_t depth = 0; depth < MAX_HANDLER_FRAMES; depth++) {
        RkMachineFrame frame = unwinder.frame;
        // A loop that calls a function of the program's may be left from there.
        has_loop |=
            is_in_libc && rk_is_in_endless_loop(frame.registers.pc, read_code, snapshot->memory);
        is_in_libc &= frame.module && rk_module_is_libc(rk_module_name(frame.module));
        if (!rk_unwinder_step(&unwinder)) {
            break;
        }
        siginfo_t signal;
        if (frame.signal &&
            rk_signal_frame_read_fault(snapshot, view->thread->tid,
                                       rk_registers_sp(&frame.registers), &signal)) {
            fault = (RkFault){view->thread->tid, signal, unwinder.frame.registers};
            fault.registers.system_call = -1;
            fault.registers.thread_pointer = view->thread->registers.thread_pointer;
            *loops = has_loop;
        }
    }
    return fault;
}

RkStuckHandler rk_find_stuck_handler(const GArray *views, const RkSnapshot *snapshot,
                                     RkModuleCache *modules)
{
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        int signal_frame = find_signal_frame(view->stack);
        bool loops = false;
        RkFault fault =
            signal_frame >= 0 ? unwind_handlers(view, snapshot, modules, &loops) : (RkFault){0};
        if (fault.tid && (loops || seems_to_wait_for_ever(view, views, signal_frame))) {
            return (RkStuckHandler){fault, is_hopeless(view, views, snapshot, signal_frame)};
        }
    }
    return (RkStuckHandler){0};
}
