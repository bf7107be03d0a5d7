/* start.c: starts librankle-heap.so, and follows fork() and dlclose().
 *
 * Blocks are recorded from the first malloc() on. Under `rankle check` the constructor then turns
 * on the logs and the guard pages. Under `rankle debug --heap` there is only the record. */
#include "common/rank_interface/check_link.h"
#include "rank/heap/blocks.h"
#include "rank/heap/edges.h"
#include "rank/heap/ending.h"
#include "rank/heap/faults.h"
#include "rank/heap/guards.h"
#include "rank/heap/history.h"
#include "rank/heap/io_functions.h"
#include "rank/heap/log_file.h"
#include "rank/heap/next.h"
#include "rank/heap/signal_mask.h"
#include "rank/heap/sites.h"
#include "rank/heap/system.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

RK_EXPORT const RkHeapTables tables __asm__(RK_HEAP_SYMBOL) = {
    RK_HEAP_LAYOUT_VERSION, rk_heap_shards, rk_heap_sites,     rk_heap_frames,
    rk_heap_codes,          rk_heap_texts,  rk_sanitizers_free};

static void resume_parent(void)
{
    rk_heap_unlock_after_fork(false);
}

static void resume_child(void)
{
    int saved_errno = errno;
    rk_heap_unlock_after_fork(true);
    rk_heap_ending_note_process();
    rk_log_files_note_fork();
    rk_heap_journal_reset();
    rk_heap_edges_reset();
    rk_heap_history_open();
    errno = saved_errno;
}

static bool is_rank(void)
{
    char pid[24];
    const char *taken = getenv(RK_CHECK_TAKEN_VARIABLE);
    snprintf(pid, sizeof pid, "%d", getpid());
    return taken && strcmp(taken, pid) == 0;
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;
    (void)pthread_atfork(rk_heap_lock_for_fork, resume_parent, resume_child);
    rk_heap_sites_open_python();
    rk_heap_io_functions_open();
    const char *options = getenv(RK_HEAP_OPTIONS_VARIABLE);
    if (options && strlen(options) == 2) {
        rk_log_files_prepare(getenv(RK_CHECK_LOG_VARIABLE),
                             is_rank() ? RK_HEAP_OF_RANK : RK_HEAP_OF_COMMAND);
        rk_heap_ending_note_process();
        rk_heap_faults_open();
        rk_heap_signal_mask_open(options[0] - '0' != RK_HEAP_GUARD_NONE);
        rk_heap_guards_open(options[0] - '0', options[1] - '0');
        rk_heap_history_open();
    }
    errno = saved_errno;
}

RK_EXPORT int dlclose(void *handle)
{
    int (*next)(void *) = rk_heap_next_function("dlclose");
    int status = next(handle);
    rk_heap_codes_forget_unloaded();
    return status;
}
