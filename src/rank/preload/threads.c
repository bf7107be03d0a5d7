#include "rank/preload/threads.h"

#include "rank/preload/fallback_stacks.h"
#include "rank/preload/recorder.h"

enum {
    MAX_PENDING_STARTS = 1024,
};

typedef void *StartRoutine(void *argument);
typedef int CreateThread(pthread_t *, const pthread_attr_t *, StartRoutine *, void *);

// What a new thread is to run. These are not on the heap, since a sanitizer's allocator must not be
// called in a thread that the sanitizer has not set up yet.
typedef struct {
    StartRoutine *routine;
    void *argument;
} Start;

static Start starts[RK_LEDGER_MPI_THREADS];
static uint32_t n_starts;
static Start pending_starts[MAX_PENDING_STARTS]; // Of the program's threads, until they start.
static pthread_key_t exit_key;
static pthread_once_t exit_key_once = PTHREAD_ONCE_INIT;
static bool has_exit_key;
static _Thread_local unsigned mpi_depth;

// The kernel may give the id of a thread that has ended to one of the program's.
static void forget_thread(void *entry)
{
    __atomic_store_n((int32_t *)entry, 0, __ATOMIC_RELEASE);
}

static void make_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, forget_thread) == 0;
}

void rk_threads_enter_mpi_init(void)
{
    pthread_once(&exit_key_once, make_exit_key);
    mpi_depth++;
}

void rk_threads_leave_mpi_init(void)
{
    mpi_depth--;
}

bool rk_threads_is_mpi_at_work(void)
{
    return mpi_depth > 0;
}

// The last call compiles to a jump, and so leaves no frame in the thread's stack.
static void *start_mpi_thread(void *data)
{
    const Start *start = data;
    int32_t *entry = &rk_recorder.page->mpi_threads[start - starts];
    mpi_depth = 1;
    if (pthread_setspecific(exit_key, entry) == 0) {
        __atomic_store_n(entry, gettid(), __ATOMIC_RELEASE);
    }
    return start->routine(start->argument);
}

static void *start_untraced_thread(void *data)
{
    Start *pending = data, start = *pending;
    __atomic_store_n(&pending->routine, NULL, __ATOMIC_RELEASE);
    rk_fallback_start_thread();
    return start.routine(start.argument);
}

// The agent may not trace this thread, so it needs a stack for the fallback handlers.
static int create_untraced_thread(CreateThread *create, pthread_t *thread,
                                  const pthread_attr_t *attributes, Start start)
{
    for (Start *pending = pending_starts; pending < pending_starts + MAX_PENDING_STARTS;
         pending++) {
        if (!__atomic_load_n(&pending->routine, __ATOMIC_RELAXED) &&
            __atomic_compare_exchange_n(&pending->routine, &(StartRoutine *){NULL}, start.routine,
                                        false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            pending->argument = start.argument;
            int result = create(thread, attributes, start_untraced_thread, pending);
            if (result != 0) {
                __atomic_store_n(&pending->routine, NULL, __ATOMIC_RELEASE);
            }
            return result;
        }
    }
    return create(thread, attributes, start.routine, start.argument);
}

// A thread that finds no room in the ledger is taken for the program's.
__attribute__((visibility("default"))) int pthread_create(pthread_t *newthread,
                                                          const pthread_attr_t *attr,
                                                          StartRoutine *start_routine, void *arg)
{
    static CreateThread *next;
    CreateThread *create = __atomic_load_n(&next, __ATOMIC_RELAXED);
    if (!create) {
        create = (CreateThread *)dlsym(RTLD_NEXT, "pthread_create");
        __atomic_store_n(&next, create, __ATOMIC_RELAXED);
    }
    uint32_t index = mpi_depth > 0 && has_exit_key
                         ? __atomic_fetch_add(&n_starts, 1, __ATOMIC_RELAXED)
                         : RK_LEDGER_MPI_THREADS;
    if (index >= RK_LEDGER_MPI_THREADS) {
        return rk_fallback_is_installed()
                   ? create_untraced_thread(create, newthread, attr, (Start){start_routine, arg})
                   : create(newthread, attr, start_routine, arg);
    }
    starts[index] = (Start){start_routine, arg};
    return create(newthread, attr, start_mpi_thread, &starts[index]);
}
