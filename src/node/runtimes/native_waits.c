#include "node/runtimes/native_waits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/names.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
    LOCKING_FRAMES = 8, // From the system call to the function that a program calls.
    MUTEX_OWNER = 2,    // In ints from the start, where its futex is.
    RWLOCK_WRITER = 4,  // In ints from the first of its two futexes.
};

#define BARRIERS                                                                                   \
    "GOMP_barrier* GOMP_loop_end GOMP_sections_end GOMP_single_copy_* __kmpc_barrier "             \
    "__kmpc_cancel_barrier __kmpc_end_reduce __kmpc_reduce"
#define CRITICAL_STARTS                                                                            \
    "GOMP_critical_start GOMP_critical_name_start GOMP_atomic_start __kmpc_critical* "             \
    "omp_set_lock* omp_set_nest_lock* gomp_set_lock* gomp_set_nest_lock* __kmp_api_omp_set_lock* " \
    "__kmp_api_omp_set_nest_lock* __kmpc_set_lock __kmpc_set_nest_lock gomp_mutex_lock*"
#define REGION_STARTS "GOMP_parallel* __kmpc_fork_call"

static bool calls(const RkStack *stack, const char *part)
{
    for (size_t i = stack->frames->len, n = 0; i-- > 0 && n < LOCKING_FRAMES; n++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (frame->function && strstr(frame->function, part) && rk_frame_is_runtime(frame)) {
            return true;
        }
    }
    return false;
}

static const RkThreadView *find_thread(const GArray *views, pid_t tid)
{
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        if (view->waiter.tid == tid) {
            return view;
        }
    }
    return NULL;
}

// Tests whether the thread is inside MPI, and has not been called back into the program from there.
static bool runs_mpi_itself(const RkStack *stack)
{
    for (size_t i = stack->frames->len; i-- > 0;) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (frame->signal || !rk_module_is_runtime(frame->module) ||
            rk_module_is_python(frame->module)) {
            return false;
        }
        if (rk_module_is_mpi_interface(frame->module)) {
            return true;
        }
    }
    return false;
}

// Under MPI_THREAD_MULTIPLE, the threads that wait in MPI take turns at a lock of MPI's. None of
// them keeps another from going on.
static bool is_turn_in_mpi(const RkThreadView *view, const GArray *views, pid_t owner)
{
    const RkThreadView *holder = find_thread(views, owner);
    return runs_mpi_itself(view->stack) && (holder ? runs_mpi_itself(holder->stack) : owner == 0);
}

static void set_lock(RkThreadView *view, const GArray *views, RkWaitKind waits, pid_t owner)
{
    if (is_turn_in_mpi(view, views, owner)) {
        return;
    }
    // The owner of a lock in shared memory may be in another process.
    bool is_private = rk_registers_call_argument(&view->thread->registers, 1) & FUTEX_PRIVATE_FLAG;
    bool is_here = find_thread(views, owner);
    view->waiter.waits = waits;
    view->waiter.awaited = is_here ? owner : 0;
    view->waiter.is_lost = owner > 0 && !is_here && is_private;
    view->waiter.foreign_owner = owner > 0 && !is_here && !is_private ? owner : 0;
}

static void find_futex_wait(RkThreadView *view, const GArray *views)
{
    const RkThread *thread = view->thread;
    uint64_t address = rk_registers_call_argument(&thread->registers, 0);
    uint64_t operation = rk_registers_call_argument(&thread->registers, 1);
    view->waiter.is_timed = rk_registers_call_argument(&thread->registers, 3) != 0;
    if (calls(view->stack, "pthread_mutex_") || (operation & FUTEX_CMD_MASK) == FUTEX_LOCK_PI) {
        set_lock(view, views, RK_WAIT_MUTEX, thread->futex[MUTEX_OWNER]);
    } else if (calls(view->stack, "pthread_rwlock_")) {
        set_lock(view, views, RK_WAIT_RWLOCK,
                 thread->futex[RWLOCK_WRITER - address % 8 / sizeof(int)]);
    }
    // pthread_join leaves no frame. It is recognised by its futex, which lies in the descriptor
    // that the joined thread's thread pointer points to.
    RK_FOREACH_VALUE (const RkThreadView, other, views) {
        uint64_t record = other->thread->registers.thread_pointer;
        if (!view->waiter.waits && other != view && thread->futex[0] == other->waiter.tid &&
            (record ? address - record < RK_PAGE_BYTES : calls(view->stack, "join"))) {
            view->waiter.waits = RK_WAIT_JOIN;
            view->waiter.awaited = other->waiter.tid;
        }
    }
    // The frame rules out what else restart_syscall may stand for.
    view->waiter.is_shared = !view->waiter.waits && !(operation & FUTEX_PRIVATE_FLAG) &&
                             (calls(view->stack, "sem_") || calls(view->stack, "pthread_cond_") ||
                              calls(view->stack, "pthread_barrier_"));
}

static void find_child_wait(RkThreadView *view)
{
    const RkRegisters *registers = &view->thread->registers;
    bool has_type = registers->system_call == SYS_waitid;
    pid_t pid = (pid_t)rk_registers_call_argument(registers, has_type);
    view->waiter.waits = RK_WAIT_CHILD;
    view->waiter.is_timed = rk_registers_call_argument(registers, 2 + has_type) & WNOHANG;
    view->waiter.awaited =
        has_type && rk_registers_call_argument(registers, 0) != P_PID ? 0 : MAX(pid, 0);
}

static bool is_region(const RkFrame *frame)
{
    return frame->function &&
           (strstr(frame->function, RK_REGION_MARK) || strstr(frame->function, ".omp_outlined"));
}

static void find_openmp_wait(RkThreadView *view)
{
    const GArray *frames = view->stack->frames;
    // The frame by which the thread entered the OpenMP runtime, if it has not left that since.
    const RkFrame *entry = NULL;
    bool has_caller = false;
    for (size_t i = 0; i < frames->len; i++) {
        const RkFrame *frame = rk_frames_at(frames, i);
        if (rk_module_is_openmp(frame->module) ||
            rk_text_matches(frame->function, "GOMP_* gomp_* __kmp*")) {
            entry = entry ? entry : frame;
        } else if (!rk_frame_is_runtime(frame)) {
            // What the runtime calls is a region's body, whatever its name.
            if (is_region(frame) || (entry && !view->waiter.region)) {
                view->waiter.region = rk_text_intern(is_region(frame) ? frame->function : "?");
            }
            entry = NULL;
            has_caller = true;
        }
    }
    if (entry && rk_text_matches(entry->function, BARRIERS)) {
        view->waiter.waits = RK_WAIT_BARRIER;
    } else if (entry && has_caller && rk_text_matches(entry->function, CRITICAL_STARTS)) {
        view->waiter.waits = RK_WAIT_CRITICAL;
    } else if (entry && (!has_caller || rk_text_matches(entry->function, REGION_STARTS))) {
        view->waiter.waits = RK_WAIT_REGION;
    }
}

void rk_find_native_wait(RkThreadView *view, const GArray *views)
{
    long number = view->thread->registers.system_call;
    view->waiter.is_asleep =
        rk_thread_is_in_futex(view->thread) &&
        view->thread->futex[0] == (int32_t)rk_registers_call_argument(&view->thread->registers, 2);
    find_openmp_wait(view);
    if (rk_stack_find_gpu_wait(view->stack) >= 0) {
        view->waiter.waits = RK_WAIT_GPU;
    }
    if (view->waiter.waits) {
        return;
    }
    if (rk_thread_is_in_futex(view->thread)) {
        find_futex_wait(view, views);
    } else if (number == SYS_semop || number == SYS_semtimedop) {
        view->waiter.is_shared = true;
        view->waiter.is_timed =
            number == SYS_semtimedop && rk_registers_call_argument(&view->thread->registers, 3);
    } else if (number == SYS_wait4 || number == SYS_waitid) {
        find_child_wait(view);
    }
}
