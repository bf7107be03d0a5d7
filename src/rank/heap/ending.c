#include "rank/heap/ending.h"

#include "common/rank_interface/check_link.h"
#include "rank/heap/damage.h"
#include "rank/heap/edges.h"
#include "rank/heap/history.h"
#include "rank/heap/log_file.h"
#include "rank/heap/next.h"
#include "rank/heap/system.h"

#include <fcntl.h>

static pid_t owner;

void rk_heap_ending_note_process(void)
{
    owner = getpid();
}

bool rk_heap_is_own_process(void)
{
    return owner == syscall(SYS_getpid);
}

void rk_heap_check_all(bool is_final)
{
    if (!rk_log_files_are_wanted() || rk_heap_holds_lock() || !rk_heap_is_own_process()) {
        return;
    }
    rk_heap_edges_report();
    for (unsigned i = 0; i < RK_HEAP_SHARDS; i++) {
        rk_heap_damage_check_shard(i);
    }
    rk_heap_journal_flush();
    if (is_final) {
        rk_heap_history_close();
    }
}

__attribute__((destructor)) static void check_at_exit(void)
{
    rk_heap_check_all(true);
}

// No destructor will run, not even librankle-check's, which marks that the rank has reached its
// end.
static void check_before_leaving(int status)
{
    rk_heap_check_all(true);
    const char *end_path = getenv(RK_CHECK_END_VARIABLE);
    if (status == 0 && end_path && rk_log_files_process() == RK_HEAP_OF_RANK &&
        rk_heap_is_own_process()) {
        syscall(SYS_close, syscall(SYS_openat, AT_FDCWD, end_path, O_CREAT | O_WRONLY, 0600));
    }
}

RK_EXPORT void quick_exit(int status)
{
    void (*next)(int) = rk_heap_next_function("quick_exit");
    check_before_leaving(status);
    next(status);
    __builtin_unreachable();
}

// Children of fork() end with these, and so do MPI_Abort and Python's os._exit().
RK_EXPORT void _exit(int status)
{
    check_before_leaving(status);
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}

RK_EXPORT void _Exit(int status)
{
    _exit(status);
}
