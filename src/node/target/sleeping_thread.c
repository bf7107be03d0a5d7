#include "node/target/sleeping_thread.h"

#include "node/target/interrupted_call.h"
#include "node/target/partial_transfer.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    THREAD_RECORD_WORDS = 128,
};

bool rk_thread_must_not_wake(pid_t pid, pid_t tid)
{
    RkSleepingThread thread;
    RkProcStat stat;
    // A thread that is stopped already still shows the call that it was in.
    return rk_arch.unwinds_from_stack_alone && rk_sleeping_thread_read(tid, &thread) &&
           (rk_call_would_fail(&thread.call, pid) || rk_transfer_can_be_cut(&thread.call, pid)) &&
           rk_proc_stat(tid, &stat) && stat.state == 'S';
}

// glibc keeps a thread's list of robust mutexes in the record that its pthread_t points to. On
// x86-64 the first and third words of that record hold the record's own address.
static uint64_t find_thread_pointer(const RkSnapshot *snapshot, pid_t tid)
{
    uint64_t list = 0, words[THREAD_RECORD_WORDS];
    syscall(SYS_get_robust_list, tid, &list, &(size_t){0});
    uint64_t start = list - sizeof words;
    size_t size = list ? rk_memory_read_constant(snapshot->memory, start, words, sizeof words) : 0;
    for (size_t i = 0; i + 2 < size / sizeof *words; i++) {
        if (words[i] == start + i * sizeof *words && words[i + 2] == words[i]) {
            return words[i];
        }
    }
    return 0;
}

// Returns why the thread was not added, or NULL.
static const char *copy_thread(RkSnapshot *snapshot, pid_t tid)
{
    // schedstat counts how often the thread has run. That shows a wake-up even if a loop has put
    // the thread back into the very same call.
    g_autofree char *turns = rk_proc_read(tid, "schedstat", NULL);
    RkSleepingThread thread, after;
    if (!rk_sleeping_thread_read(tid, &thread)) {
        return "it runs, so only a pause can show where";
    }
    RkRegisters registers = rk_registers_from_call(&thread.call, thread.sp, thread.pc);
    registers.thread_pointer = find_thread_pointer(snapshot, tid);
    rk_snapshot_add_thread(snapshot, tid, &registers);
    bool is_asleep = rk_sleeping_thread_read(tid, &after);
    g_autofree char *turns_after = rk_proc_read(tid, "schedstat", NULL);
    if (is_asleep && after.sp == thread.sp && after.pc == thread.pc &&
        g_strcmp0(turns, turns_after) == 0) {
        return NULL;
    }
    g_array_set_size(snapshot->threads, snapshot->threads->len - 1);
    rk_memory_forget(snapshot->memory, thread.sp);
    return "it woke while it was being read";
}

bool rk_snapshot_copy_sleeping_thread(RkSnapshot *snapshot, pid_t tid)
{
    return copy_thread(snapshot, tid) == NULL;
}

void rk_snapshot_copy_without_pause(RkSnapshot *snapshot)
{
    g_autoptr(GArray) tids = rk_proc_list_threads(snapshot->pid);
    for (size_t i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        // The file is unreadable for a thread that we may not trace, and has a pc of 0 for one that
        // has ended.
        g_autofree char *line = rk_proc_read_line(tid, "syscall");
        const char *problem =
            line && !g_str_has_suffix(line, " 0x0") ? copy_thread(snapshot, tid) : NULL;
        if (problem) {
            rk_snapshot_add_unread_thread(snapshot, tid, problem);
        }
    }
    rk_snapshot_finish_copying(snapshot);
    if (snapshot->threads->len == 0) {
        snapshot->obstacle = rk_obstacle_from_refusal(snapshot->pid);
    }
}
