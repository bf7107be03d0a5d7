#include "node/target/memory_lock.h"

#include "common/base/scoped.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

// When a reader thread is stuck on one process for this long, another reader goes on with the rest.
#define NEXT_READER_US (10 * G_TIME_SPAN_MILLISECOND)
// Longer than a large fork or munmap holds the lock.
#define PATIENCE_US G_TIME_SPAN_SECOND

typedef struct {
    pid_t pid;
    atomic_int reader; // The thread that reads it now, or 0.
} Probe;

// Reference-counted, since a stuck reader thread outlives the search.
typedef struct {
    GAsyncQueue *finished; // Gets an item when all probes have returned.
    atomic_size_t n_taken, n_returned;
    size_t n_probes;
    Probe probes[];
} Search;

static void search_clear(gpointer search)
{
    g_async_queue_unref(((Search *)search)->finished);
}

static void touch_memory(pid_t pid)
{
    RkProcStat stat;
    g_autofree char *line = rk_proc_read(pid, "cmdline", NULL);
    if (line && !*line && rk_proc_stat(pid, &stat)) { // Its first thread may have ended.
        g_free(rk_proc_read(rk_proc_live_thread(pid, &stat), "cmdline", NULL));
    }
}

static gpointer run_reader(gpointer data)
{
    Search *search = data;
    for (size_t i; (i = search->n_taken++) < search->n_probes;) {
        search->probes[i].reader = (pid_t)syscall(SYS_gettid);
        touch_memory(search->probes[i].pid);
        search->probes[i].reader = 0;
        if (++search->n_returned == search->n_probes) {
            g_async_queue_push(search->finished, search);
        }
    }
    g_atomic_rc_box_release_full(search, search_clear);
    return NULL;
}

static bool start_reader(Search *search)
{
    // The caller may be waiting for signals, which a reader must not take.
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    g_autoptr(GThread) reader =
        g_thread_try_new("reader", run_reader, g_atomic_rc_box_acquire(search), NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!reader) {
        g_atomic_rc_box_release(search);
    }
    return reader != NULL;
}

// Leaves out processes whose reader is runnable and only waits for a processor, as on a busy node.
static size_t list_stuck(const Search *search, GHashTable *stuck)
{
    size_t count = 0;
    g_hash_table_remove_all(stuck);
    for (const Probe *probe = search->probes; probe < search->probes + search->n_probes; probe++) {
        RkProcStat stat;
        pid_t reader = probe->reader;
        if (reader && rk_proc_stat(reader, &stat) && stat.state != 'R' && probe->reader) {
            g_hash_table_add(stuck, GINT_TO_POINTER(probe->pid));
            count++;
        }
    }
    return count;
}

static void await_readers(Search *search, GHashTable *stuck)
{
    size_t n_readers = 1;
    int64_t deadline_us = 0;
    while (!g_async_queue_timeout_pop(search->finished, NEXT_READER_US)) {
        size_t n_stuck = list_stuck(search, stuck);
        if (search->n_taken < search->n_probes) {
            if (n_stuck == n_readers && !start_reader(search)) {
                return;
            }
            n_readers += n_stuck == n_readers;
        } else if (!deadline_us) {
            deadline_us = g_get_monotonic_time() + PATIENCE_US;
        } else if (g_get_monotonic_time() > deadline_us) {
            return;
        }
    }
    g_hash_table_remove_all(stuck);
}

GHashTable *rk_find_locked_processes(const GArray *pids)
{
    Search *search = g_atomic_rc_box_alloc0(sizeof *search + pids->len * sizeof(Probe));
    search->finished = g_async_queue_new();
    RK_FOREACH_VALUE (const pid_t, pid, pids) {
        search->probes[search->n_probes++].pid = *pid;
    }
    GHashTable *locked = g_hash_table_new(NULL, NULL);
    if (search->n_probes > 0 && start_reader(search)) {
        await_readers(search, locked);
    }
    g_atomic_rc_box_release_full(search, search_clear);
    return locked;
}
