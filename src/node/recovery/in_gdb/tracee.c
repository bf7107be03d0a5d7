#include "node/recovery/in_gdb/tracee.h"

#include "common/base/scoped.h"
#include "node/recovery/in_gdb/saved_code.h"
#include "node/recovery/patches.h"
#include "node/target/proc.h"
#include "node/target/vdso.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/wait.h>

// A process may have an area already: its parent's, or one that an earlier gdb had to leave.
static void open_process(RkTracedProcess *process, pid_t pid, pid_t tid, bool is_attached)
{
    *process = (RkTracedProcess){pid, rk_area_open(tid), is_attached, .stat_file = -1,
                                 .saved_code = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    process->traps = g_hash_table_new(NULL, NULL);
    process->detour_code = rk_vdso_find(tid, RK_VDSO_DETOUR);
    process->patches = rk_patches_load(&process->area);
    process->arenas = g_array_new(false, false, sizeof(uint64_t));
    rk_traced_process_measure_patches(process);
    if (!process->area.address) {
        return;
    }
    process->floats.borrowed =
        rk_area_read_word(&process->area, RK_AREA_AT(&process->area, borrowed_exceptions));
    rk_saved_code_load(process);
    for (size_t i = 0; i < RK_MAX_CALLS; i++) {
        if (rk_area_is_call_running(&process->area, i)) {
            process->calls[i].tid = RK_NONE; // Taken, but by none of our calls.
        }
    }
}

static void close_process(RkTracedProcess *process)
{
    rk_close(&process->stat_file);
    g_free(process->status.text);
    rk_loader_free(process->loader);
    rk_area_close(&process->area);
    g_hash_table_unref(process->saved_code);
    g_hash_table_unref(process->traps);
    g_array_unref(process->patches);
    g_array_unref(process->arenas);
    if (process->block) {
        // A filter that is left is turned off, as by gdb's death.
        pthread_mutex_unlock(&process->block->gdb_lives);
        *(volatile uint32_t *)&process->block->gdb_lives = FUTEX_OWNER_DIED;
        munmap(process->block, sizeof *process->block);
        rk_close(&process->reply.fd);
    }
}

void rk_traced_process_measure_patches(RkTracedProcess *process)
{
    process->patched_start = UINT64_MAX;
    process->patched_end = 0;
    RK_FOREACH_VALUE (const RkPatch, patch, process->patches) {
        for (size_t i = 0; i < patch->n_moved; i++) {
            process->patched_start = MIN(process->patched_start, patch->moved[i].original);
            process->patched_end =
                MAX(process->patched_end, patch->moved[i].original + RK_MAX_SPAN_BYTES);
        }
    }
}

bool rk_tracee_has_ended(const RkGdbTracee *tracee)
{
    RkProcStat stat;
    return !rk_proc_stat(tracee->tid, &stat) || stat.state == 'Z' || stat.state == 'X';
}

static RkTracedProcess *find_process(const RkTracees *tracees, pid_t pid)
{
    RK_FOREACH (const RkGdbTracee, tracee, tracees->threads) {
        if (tracee->process->pid == pid) {
            return tracee->process;
        }
    }
    return NULL;
}

RkGdbTracee *rk_tracees_find(const RkTracees *tracees, pid_t tid)
{
    return tracees->by_tid ? g_hash_table_lookup(tracees->by_tid, GINT_TO_POINTER(tid)) : NULL;
}

RkGdbTracee *rk_tracees_add(RkTracees *tracees, pid_t tid)
{
    RkGdbTracee *tracee = rk_tracees_find(tracees, tid);
    pid_t pid = tracee ? 0 : (pid_t)rk_proc_status_number(tid, "Tgid");
    if (pid <= 0) {
        return tracee;
    }
    if (!tracees->threads) {
        *tracees = (RkTracees){g_ptr_array_new(), g_hash_table_new(NULL, NULL),
                               .loader_link = rk_loader_link_open()};
    }
    RkTracedProcess *process = find_process(tracees, pid);
    if (!process) {
        process = g_new(RkTracedProcess, 1);
        open_process(process, pid, tid, false);
    }
    tracee = g_new(RkGdbTracee, 1);
    *tracee = (RkGdbTracee){tid,
                            process,
                            .request = PTRACE_CONT,
                            .stop.call = RK_NONE,
                            .checkpoint_index = RK_NONE,
                            .step_index = RK_NONE};
    g_ptr_array_add(tracees->threads, tracee);
    g_hash_table_insert(tracees->by_tid, GINT_TO_POINTER(tid), tracee);
    return tracee;
}

static void free_slot(pid_t *users, int index, pid_t tid)
{
    if (index != RK_NONE && users[index] == tid) {
        users[index] = 0;
    }
}

void rk_tracees_remove(RkTracees *tracees, RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    free_slot(process->checkpoint_users, tracee->checkpoint_index, tracee->tid);
    free_slot(process->step_users, tracee->step_index, tracee->tid);
    g_hash_table_remove(tracees->by_tid, GINT_TO_POINTER(tracee->tid));
    g_ptr_array_remove(tracees->threads, tracee);
    g_free(tracee->stat.text);
    g_free(tracee);
    if (!find_process(tracees, process->pid)) {
        close_process(process);
        g_free(process);
    }
}

void rk_tracee_renew(RkGdbTracee *tracee)
{
    RkTracedProcess *process = tracee->process;
    unsigned wanted = process->floats.wanted;
    close_process(process);
    open_process(process, process->pid, tracee->tid, process->is_attached);
    process->floats.wanted = wanted;
    tracee->floats = (RkThreadFloats){0};
    tracee->checkpoint_index = tracee->step_index = RK_NONE;
    tracee->restart = (RkRestart){0};
}

RkStopper rk_tracee_stopper(const RkGdbTracee *tracee)
{
    return (RkStopper){tracee->process->pid, tracee->tid, INT64_MAX};
}

void rk_tracee_collect(const RkGdbTracee *tracee)
{
    siginfo_t info;
    waitid(P_PID, tracee->tid, &info, WSTOPPED | WNOHANG | __WALL);
}

int rk_claim_slot(pid_t *users, size_t count, pid_t tid)
{
    for (size_t i = 0; i < count; i++) {
        if (!users[i]) {
            users[i] = tid;
            return (int)i;
        }
    }
    return RK_NONE;
}
