#include "node/reverse/threads.h"

#include "common/base/scoped.h"
#include "node/reverse/floats.h"
#include "node/target/proc.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

typedef struct {
    RkCopy *rank;
    GArray *threads;
    const RkTraps *traps;
    bool is_stopping;
} Run;

// A new thread may stop before its parent has told of it.
static RkStubThread *find_or_add(const Run *run, pid_t tid)
{
    RK_FOREACH_VALUE (RkStubThread, thread, run->threads) {
        if (thread->tid == tid) {
            return thread;
        }
    }
    RkStubThread thread = {tid, RK_THREAD_RUNS, .is_running = true};
    g_array_append_val(run->threads, thread);
    return &g_array_index(run->threads, RkStubThread, run->threads->len - 1);
}

static void remove_thread(const Run *run, const RkStubThread *thread)
{
    g_array_remove_index(run->threads, thread - (RkStubThread *)run->threads->data);
}

static void resume(const Run *run, RkStubThread *thread)
{
    rk_traps_set_debug_registers(run->traps, thread->tid, thread->watched, &thread->debug_control);
    ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    ptrace(thread->order == RK_THREAD_STEPS ? PTRACE_SINGLESTEP : PTRACE_CONT, thread->tid, NULL,
           GINT_TO_POINTER(thread->signal));
    thread->signal = 0;
    thread->is_running = true;
}

static RkHalt explain_trap(const Run *run, const RkStubThread *thread)
{
    siginfo_t info = {0};
    RkUserRegisters registers;
    ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info);
    ptrace(PTRACE_GETREGS, thread->tid, NULL, &registers);
    if (info.si_code == SI_KERNEL && rk_traps_has_breakpoint(run->traps, --registers.rip)) {
        ptrace(PTRACE_SETREGS, thread->tid, NULL, &registers);
        return (RkHalt){RK_HALT_BREAKPOINT};
    }
    if (info.si_code == SI_KERNEL || info.si_code <= 0) {
        return (RkHalt){RK_HALT_SIGNAL, .signal = SIGTRAP};
    }
    unsigned hits = rk_traps_read_hits(thread->tid) & ((1U << run->traps->n_watches) - 1);
    return hits ? (RkHalt){RK_HALT_WATCH, run->traps->watches[__builtin_ctz(hits)]}
                : (RkHalt){RK_HALT_STEP};
}

// Returns false if the thread has stopped again, and the new *@status has yet to be taken.
static bool take_float_trap(const Run *run, RkStubThread *thread, int *status)
{
    pid_t tid = thread->tid;
    thread->is_running = false;
    if (!thread->is_at_float_trap &&
        rk_floats_find_raised(run->rank, tid, run->traps->exceptions)) {
        thread->halt = (RkHalt){RK_HALT_SIGNAL, .signal = SIGFPE};
        // While another thread's stop is reported, this one is left to trap again.
        thread->has_halt = thread->is_at_float_trap = !run->is_stopping;
        return true;
    }
    *status = rk_floats_pass(run->rank, tid);
    bool has_stepped = WIFSTOPPED(*status) && WSTOPSIG(*status) == SIGTRAP;
    thread->is_at_float_trap &= !has_stepped;
    if (!has_stepped || thread->order == RK_THREAD_STEPS ||
        explain_trap(run, thread).reason != RK_HALT_STEP) {
        return false;
    }
    if (!run->is_stopping) {
        resume(run, thread);
    }
    return true;
}

static void take_status(Run *run, pid_t tid, int status)
{
    if (rk_floats_is_trap(run->rank, tid, status) &&
        take_float_trap(run, find_or_add(run, tid), &status)) {
        return;
    }
    if (WIFSTOPPED(status) && status >> 16 == PTRACE_EVENT_CLONE) {
        unsigned long child = 0;
        ptrace(PTRACE_GETEVENTMSG, tid, NULL, &child);
        RkProcStat stat;
        if (rk_proc_stat((pid_t)child, &stat)) {
            find_or_add(run, (pid_t)child);
        }
    }
    RkStubThread *thread = find_or_add(run, tid);
    int number = WSTOPSIG(status);
    thread->is_running = false;
    if (!WIFSTOPPED(status)) {
        remove_thread(run, thread);
        run->rank->has_ended |= tid == run->rank->pid;
        run->rank->status = status;
    } else if (number != SIGSTOP && status >> 16 == 0) {
        thread->halt = number == SIGTRAP ? explain_trap(run, thread)
                                         : (RkHalt){RK_HALT_SIGNAL, .signal = number};
        // A breakpoint is simply hit again, and gdb sees how far a step has got.
        thread->has_halt = !run->is_stopping || thread->halt.reason > RK_HALT_BREAKPOINT;
    } else if (!run->is_stopping) {
        resume(run, thread);
    }
}

static void await_any(Run *run)
{
    int status;
    RkProcStat stat;
    pid_t tid = waitpid(-1, &status, __WALL), first = run->rank->pid;
    if (tid > 0) {
        take_status(run, tid, status);
    } else if (errno != EINTR) {
        run->rank->has_ended = true;
    } else if (rk_proc_stat(first, &stat) && stat.state == 'Z') {
        // The end of the first thread is not reported while others live.
        remove_thread(run, find_or_add(run, first));
    }
}

static RkStubThread *find_halted(const Run *run)
{
    RK_FOREACH_VALUE (RkStubThread, thread, run->threads) {
        if (thread->has_halt && thread->order != RK_THREAD_STAYS) {
            return thread;
        }
    }
    return NULL;
}

static bool has_running(const Run *run)
{
    RK_FOREACH_VALUE (const RkStubThread, thread, run->threads) {
        if (thread->is_running) {
            return true;
        }
    }
    return run->threads->len == 0;
}

static void run_until_halt(Run *run, RkRunner *runner)
{
    GArray *saved_code = rk_traps_write_code(run->traps, run->rank);
    RK_FOREACH_VALUE (RkStubThread, thread, run->threads) {
        if (thread->order != RK_THREAD_STAYS) {
            resume(run, thread);
        }
    }
    while (!run->rank->has_ended && !find_halted(run) && !runner->was_interrupted) {
        await_any(run);
        runner->was_interrupted |= runner->is_interrupted(runner->data);
    }
    run->is_stopping = true;
    RK_FOREACH_VALUE (const RkStubThread, thread, run->threads) {
        if (thread->is_running) {
            syscall(SYS_tgkill, run->rank->pid, thread->tid, SIGSTOP);
        }
    }
    while (!run->rank->has_ended && has_running(run)) {
        await_any(run);
    }
    rk_traps_restore_code(saved_code, run->rank);
}

RkHalt rk_threads_run(RkHistory *history, GArray *threads, const RkTraps *traps, pid_t *tid)
{
    Run run = {history->rank, threads, traps};
    if (!find_halted(&run)) {
        run_until_halt(&run, &history->runner);
    }
    if (run.rank->has_ended) {
        return (RkHalt){RK_HALT_ENDED};
    }
    RkStubThread *halted = find_halted(&run);
    *tid = halted ? halted->tid : g_array_index(threads, RkStubThread, 0).tid;
    if (halted) {
        halted->has_halt = false;
    }
    return halted ? halted->halt : (RkHalt){RK_HALT_INTERRUPTED};
}

void rk_threads_detach(const GArray *threads)
{
    g_auto(RkTraps) none = rk_traps_new();
    RK_FOREACH_VALUE (RkStubThread, thread, threads) {
        rk_traps_set_debug_registers(&none, thread->tid, thread->watched, &thread->debug_control);
        ptrace(PTRACE_DETACH, thread->tid, NULL, GINT_TO_POINTER(thread->signal));
    }
}
