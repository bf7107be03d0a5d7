#include "node/target/memory_lock.h"

#include "common/base/scoped.h"

#include <signal.h>
#include <stdatomic.h>

// After so long at one process a scout is left there, and another goes on with the rest.
#define RELIEF_US (10 * G_TIME_SPAN_MILLISECOND)
// Longer than a large fork or munmap holds the lock.
#define PATIENCE_US G_TIME_SPAN_SECOND

typedef struct {
    pid_t pid;
    atomic_int scout; // The thread that reads it now, or 0.
} Probe;

// Counted, since scouts may outlive the search.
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

static gpointer run_scout(gpointer data)
{
    Search *search = data;
    for (size_t i; (i = search->n_taken++) < search->n_probes;) {
        search->probes[i].scout = gettid();
        touch_memory(search->probes[i].pid);
        search->probes[i].scout = 0;
        if (++search->n_returned == search->n_probes) {
            g_async_queue_push(search->finished, search);
        }
    }
    g_atomic_rc_box_release_full(search, search_clear);
    return NULL;
}

static bool send_scout(Search *search)
{
    // The caller may be waiting for signals, which a scout must not take.
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    g_autoptr(GThread) scout =
        g_thread_try_new("scout", run_scout, g_atomic_rc_box_acquire(search), NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!scout) {
        g_atomic_rc_box_release(search);
    }
    return scout != NULL;
}

// Not those whose scout only waits for the processor, as on a busy node.
static size_t list_stuck(const Search *search, GHashTable *stuck)
{
    size_t count = 0;
    g_hash_table_remove_all(stuck);
    for (const Probe *probe = search->probes; probe < search->probes + search->n_probes; probe++) {
        RkProcStat stat;
        pid_t scout = probe->scout;
        if (scout && rk_proc_stat(scout, &stat) && stat.state != 'R' && probe->scout) {
            g_hash_table_add(stuck, GINT_TO_POINTER(probe->pid));
            count++;
        }
    }
    return count;
}

static void await_scouts(Search *search, GHashTable *stuck)
{
    size_t n_scouts = 1;
    int64_t deadline_us = 0;
    while (!g_async_queue_timeout_pop(search->finished, RELIEF_US)) {
        size_t n_stuck = list_stuck(search, stuck);
        if (search->n_taken < search->n_probes) {
            if (n_stuck == n_scouts && !send_scout(search)) {
                return;
            }
            n_scouts += n_stuck == n_scouts;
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
    if (search->n_probes > 0 && send_scout(search)) {
        await_scouts(search, locked);
    }
    g_atomic_rc_box_release_full(search, search_clear);
    return locked;
}
