#include "node/runtimes/parked_threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/proc.h"
#include "node/target/proc_syscall.h"

#include <linux/futex.h>
#include <sys/syscall.h>

// A shorter wait may be for a lock that MPI takes now and then, such as the allocator's.
#define SETTLING_US (400 * G_TIME_SPAN_MILLISECOND)

enum {
    FUTEX_ADDRESS,
    FUTEX_OPERATION,
    FUTEX_EXPECTED,
    FUTEX_TIMEOUT,
    N_FUTEX_ARGUMENTS,
};

typedef struct {
    uint64_t address;
    int64_t since_us;
} Wait;

struct RkFutexHistory {
    GHashTable *waits; // From a thread's id to its Wait.
};

static GHashTable *waits_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

RkFutexHistory *rk_futex_history_new(void)
{
    return g_memdup2(&(RkFutexHistory){waits_new()}, sizeof(RkFutexHistory));
}

void rk_futex_history_free(RkFutexHistory *history)
{
    g_hash_table_unref(history->waits);
    g_free(history);
}

void rk_futex_history_clear(RkFutexHistory *history)
{
    g_hash_table_remove_all(history->waits);
}

static bool is_endless_wait(long call, const uint64_t arguments[N_FUTEX_ARGUMENTS])
{
    int operation = (int)arguments[FUTEX_OPERATION], command = operation & FUTEX_CMD_MASK;
    return call == SYS_futex && operation & FUTEX_PRIVATE_FLAG && !arguments[FUTEX_TIMEOUT] &&
           (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
}

// Returns the futex of the endless wait that thread @tid is in, or 0.
static uint64_t read_endless_wait(pid_t tid)
{
    RkSleepingThread thread;
    return rk_sleeping_thread_read(tid, &thread) &&
                   is_endless_wait(thread.call.number, thread.call.arguments)
               ? thread.call.arguments[FUTEX_ADDRESS]
               : 0;
}

bool rk_thread_sleeps_on_lock(pid_t tid)
{
    RkSleepingThread thread;
    long call = rk_sleeping_thread_read(tid, &thread) ? thread.call.number : -1;
    return call == SYS_flock || call == SYS_fcntl ||
           (call == SYS_futex && !thread.call.arguments[FUTEX_TIMEOUT]);
}

void rk_futex_history_update(RkFutexHistory *history, pid_t pid)
{
    g_autoptr(GHashTable) before = history->waits;
    history->waits = waits_new();
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        Wait wait = {read_endless_wait(*tid), g_get_monotonic_time()};
        const Wait *old = g_hash_table_lookup(before, GINT_TO_POINTER(*tid));
        if (wait.address) {
            g_hash_table_insert(
                history->waits, GINT_TO_POINTER(*tid),
                g_memdup2(old && old->address == wait.address ? old : &wait, sizeof wait));
        }
    }
}

// A futex's value is changed before its waiter is woken. So a thread that is about to run fails
// this test.
static bool has_settled(const RkThread *thread, const RkFutexHistory *history)
{
    uint64_t arguments[N_FUTEX_ARGUMENTS];
    for (unsigned i = 0; i < N_FUTEX_ARGUMENTS; i++) {
        arguments[i] = rk_registers_call_argument(&thread->registers, i);
    }
    const Wait *wait = g_hash_table_lookup(history->waits, GINT_TO_POINTER(thread->tid));
    return is_endless_wait(thread->registers.system_call, arguments) &&
           thread->futex[0] == (int32_t)arguments[FUTEX_EXPECTED] && wait &&
           wait->address == arguments[FUTEX_ADDRESS] &&
           g_get_monotonic_time() - wait->since_us >= SETTLING_US;
}

// A join's futex is not private, and a thread that wants the GIL wakes often to ask for it.
static bool waits_for_known_thread(const RkWaiter *waiter)
{
    return (waiter->waits == RK_WAIT_JOIN || waiter->waits == RK_WAIT_GIL) && waiter->awaited &&
           !waiter->is_timed;
}

// Every OpenMP runtime exports GCC's entry points, which a library with a like name does not.
static bool is_openmp_runtime(const char *name, const RkSnapshot *snapshot, RkModuleCache *modules)
{
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        uint64_t address;
        if (mapping->executable && mapping->path &&
            g_str_equal(rk_text_basename(mapping->path), name)) {
            RkModule *module = rk_module_cache_locate(modules, snapshot, mapping->start, &address);
            return module && rk_module_find_symbol(module, "GOMP_barrier");
        }
    }
    return false;
}

// Under OMP_WAIT_POLICY=active, an OpenMP worker outside any parallel region spins instead of
// sleeping.
static bool is_spinning_worker(const RkThreadView *view, const RkSnapshot *snapshot,
                               RkModuleCache *modules)
{
    long call = view->thread->registers.system_call;
    bool is_worker = false;
    RK_FOREACH_VALUE (const RkFrame, frame, view->stack->frames) {
        if (!rk_module_is_libc(frame->module)) {
            is_worker = rk_module_is_openmp(frame->module) &&
                        is_openmp_runtime(frame->module, snapshot, modules);
            if (!is_worker) {
                return false;
            }
        }
    }
    return is_worker && !view->stack->note && (call < 0 || call == SYS_sched_yield);
}

void rk_mark_parked_threads(const GArray *views, const RkFutexHistory *history,
                            const RkSnapshot *snapshot, RkModuleCache *modules)
{
    // While a parallel region is open, a worker that spins may find a task.
    bool has_region = false;
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        has_region |= view->waiter.region != NULL;
    }
    RK_FOREACH_VALUE (const RkThreadView, view, views) {
        view->stack->parked =
            !view->thread->problem &&
            (has_settled(view->thread, history) || waits_for_known_thread(&view->waiter) ||
             (!has_region && is_spinning_worker(view, snapshot, modules)));
    }
}
