#include "node/target/snapshot.h"

#include "common/base/text.h"
#include "node/target/detour.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

// Enough for nearly every stack, and quick to copy. Of a larger one, the reader learns which pages
// it needs and asks for a second snapshot with those.
enum {
    MAX_STACK_COPY_BYTES = 128 * 1024,
};

RkSnapshot *rk_snapshot_new(pid_t pid)
{
    RkSnapshot *snapshot = g_new(RkSnapshot, 1);
    *snapshot = (RkSnapshot){.pid = pid, .threads = g_array_new(false, true, sizeof(RkThread))};
    return snapshot;
}

RkSnapshot *rk_snapshot_prepare(pid_t pid)
{
    RkSnapshot *snapshot = rk_snapshot_new(pid);
    RkProcStat stat;
    bool exists = rk_proc_stat(pid, &stat);
    snapshot->obstacle = rk_obstacle_from_state(pid, exists ? &stat : NULL);
    snapshot->live_tid = exists ? rk_proc_live_thread(pid, &stat) : pid;
    snapshot->maps = rk_maps_read(snapshot->live_tid);
    snapshot->memory = rk_memory_new_mapped(snapshot->live_tid, snapshot->maps);
    snapshot->executable = rk_proc_read_link(snapshot->live_tid, "exe");
    if (snapshot->executable) {
        rk_path_strip_deleted(snapshot->executable);
    }
    if (!snapshot->obstacle.cause && snapshot->maps->mappings->len == 0) {
        snapshot->obstacle = rk_obstacle_from_refusal(pid);
    }
    return snapshot;
}

RkSnapshot *rk_snapshot_new_unread(pid_t pid, RkObstacle obstacle)
{
    RkSnapshot *snapshot = rk_snapshot_new(pid);
    snapshot->obstacle = obstacle;
    snapshot->maps = rk_maps_new();
    snapshot->memory = rk_memory_new(0);
    return snapshot;
}

void rk_snapshot_free(RkSnapshot *snapshot)
{
    if (snapshot) {
        if (snapshot->extra_read.free) {
            snapshot->extra_read.free(snapshot->extra_read.data);
        }
        g_free(snapshot->executable);
        g_free(snapshot->core_path);
        rk_maps_free(snapshot->maps);
        rk_memory_free(snapshot->memory);
        g_array_unref(snapshot->threads);
        g_free(snapshot);
    }
}

// A wait with a timeout that a pause has interrupted goes on under another number.
bool rk_thread_is_in_futex(const RkThread *thread)
{
    long number = thread->registers.system_call;
    return number == SYS_futex || number == SYS_restart_syscall;
}

void rk_thread_copy_futex(RkThread *thread, RkMemory *memory)
{
    if (rk_thread_is_in_futex(thread)) {
        rk_memory_read_constant(memory, rk_registers_call_argument(&thread->registers, 0),
                                thread->futex, sizeof thread->futex);
    }
}

void rk_snapshot_add_thread(RkSnapshot *snapshot, pid_t tid, const RkRegisters *registers)
{
    uint64_t sp = rk_registers_sp(registers), start = sp - rk_arch.red_zone;
    uint64_t size = MAX_STACK_COPY_BYTES;
    const RkMapping *stack = rk_maps_find(snapshot->maps, sp);
    if (stack) {
        start = MAX(start, stack->start);
        size = MIN(size, stack->end - start);
    }
    rk_memory_copy(snapshot->memory, start, size);
    RkThread thread = {.tid = tid, .registers = *registers};
    // A detour's code in the vDSO has no unwind information.
    const RkMapping *code = rk_maps_find(snapshot->maps, registers->pc);
    if (code && g_strcmp0(code->path, "[vdso]") == 0) {
        rk_detour_unwind(tid, &thread.registers);
    }
    rk_thread_copy_futex(&thread, snapshot->memory);
    g_array_append_val(snapshot->threads, thread);
}

void rk_snapshot_add_unread_thread(RkSnapshot *snapshot, pid_t tid, const char *problem)
{
    RkThread thread = {.tid = tid, .problem = rk_text_intern(problem)};
    g_array_append_val(snapshot->threads, thread);
}

void rk_snapshot_add_late_thread(RkSnapshot *snapshot, pid_t tid, int64_t waited_us)
{
    RkObstacle obstacle = rk_obstacle_from_delay(snapshot->pid, tid, waited_us);
    if (tid == snapshot->live_tid) {
        snapshot->obstacle = obstacle;
    } else {
        rk_snapshot_add_unread_thread(snapshot, tid, obstacle.reason);
    }
}

void rk_snapshot_copy_stopped_thread(RkSnapshot *snapshot, pid_t tid)
{
    struct user_regs_struct kernel;
    struct iovec vector = {&kernel, sizeof kernel};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) != 0) {
        return; // SIGKILL ends even a ptrace stop.
    }
    if (vector.iov_len != sizeof kernel) {
        rk_snapshot_add_unread_thread(snapshot, tid, "Rankle cannot read 32-bit programs");
        return;
    }
    RkRegisters registers = rk_registers_from_kernel(&kernel);
    rk_snapshot_add_thread(snapshot, tid, &registers);
    RkThread *thread = &g_array_index(snapshot->threads, RkThread, snapshot->threads->len - 1);
    thread->registers_with_vectors = thread->registers;
    rk_vector_registers_from_thread(&thread->vectors, tid);
}

void rk_snapshot_finish_copying(RkSnapshot *snapshot)
{
    if (snapshot->earlier) {
        // Only now, as it takes ten times as long as the rest of a pause.
        rk_maps_free(snapshot->maps);
        snapshot->maps = rk_maps_read(snapshot->live_tid);
        rk_memory_copy_late_pages(snapshot->memory, snapshot->earlier->memory);
        snapshot->earlier = NULL;
    }
    if (snapshot->extra_read.read) {
        snapshot->extra_read.read(snapshot->extra_read.data, snapshot->memory);
        snapshot->extra_read.read = NULL;
    }
    rk_memory_close(snapshot->memory);
}
