#include "rank/heap/ending.h"

#include "rank/heap/damage.h"
#include "rank/heap/history.h"
#include "rank/heap/log_file.h"
#include "rank/heap/system.h"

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

// Children of fork() end with these, and so does MPI_Abort.
RK_EXPORT void _exit(int status)
{
    rk_heap_check_all(true);
    for (;;) {
        syscall(SYS_exit_group, status);
    }
}

RK_EXPORT void _Exit(int status)
{
    _exit(status);
}
