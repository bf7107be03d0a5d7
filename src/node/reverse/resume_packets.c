/* resume_packets.c: the packets by which gdb runs a replay in either direction, and ends it. */
#include "common/base/scoped.h"
#include "node/recovery/float_masks.h"
#include "node/reverse/backwards.h"
#include "node/reverse/clocks.h"
#include "node/reverse/forwards.h"
#include "node/reverse/stub.h"
#include "node/reverse/stub_state.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

static void send_status(RkStub *stub, RkHalt halt)
{
    bool is_at_limit = halt.reason == RK_HALT_LIMIT;
    g_autofree char *text = g_strdup_printf(
        RK_STUB_STATUS "%d %d %d %d\n", rk_changes_shown(stub->changes)->pid,
        is_at_limit ? halt.limit : stub->history->limit, is_at_limit, stub->has_undone);
    g_autoptr(GString) packet = g_string_new("O");
    rk_packet_append_hex(packet, text, strlen(text));
    rk_packets_send(&stub->packets, packet);
    stub->has_undone = false;
}

// The end of the history is told as an interruption. After the protocol's own word for it, gdb 13
// never resumes again if it was passing a breakpoint.
static void describe(const RkStub *stub, RkHalt halt, GString *reply)
{
    int signal = halt.reason == RK_HALT_SIGNAL                                        ? halt.signal
                 : halt.reason == RK_HALT_INTERRUPTED || halt.reason == RK_HALT_LIMIT ? 0
                                                                                      : SIGTRAP;
    g_string_printf(reply, "T%02xthread:p%x.%x;", rk_signal_to_gdb(signal),
                    stub->history->rank->pid, stub->selected);
    if (halt.reason == RK_HALT_BREAKPOINT) {
        g_string_append(reply, "swbreak:;");
    } else if (halt.reason == RK_HALT_WATCH) {
        g_string_append_printf(reply, "%swatch:%" PRIx64 ";", halt.word.is_for_access ? "a" : "",
                               halt.word.address);
    }
}

static void report(RkStub *stub, RkHalt halt, GString *reply)
{
    const RkCopy *rank = stub->history->rank;
    if (rank->has_ended) {
        bool has_exited = WIFEXITED(rank->status);
        g_string_printf(reply, "%c%02x;process:%x", has_exited ? 'W' : 'X',
                        has_exited ? WEXITSTATUS(rank->status)
                                   : rk_signal_to_gdb(WTERMSIG(rank->status)),
                        rank->pid);
        return;
    }
    // After any other stop gdb may well run on by itself, and the interruption must then count.
    stub->packets.has_interruption &= halt.reason != RK_HALT_INTERRUPTED;
    stub->history->runner.was_interrupted = false;
    send_status(stub, halt);
    describe(stub, halt, reply);
}

static void tell_first_stop(RkStub *stub, const char *arguments G_GNUC_UNUSED, GString *reply)
{
    describe(stub, (RkHalt){RK_HALT_INTERRUPTED}, reply);
}

static void list_actions(RkStub *stub G_GNUC_UNUSED, const char *arguments G_GNUC_UNUSED,
                         GString *reply)
{
    g_string_assign(reply, "vCont;c;C;s;S");
}

// The first action that names a thread is the one for it.
static void take_actions(RkStub *stub, const char *arguments)
{
    g_auto(GStrv) actions = g_strsplit(arguments, ";", -1);
    RK_FOREACH_VALUE (RkStubThread, thread, stub->threads) {
        thread->order = RK_THREAD_STAYS;
        for (char **action = actions; *action && **action && !thread->order; action++) {
            const char *named = strchr(*action, ':'), *number = *action + 1;
            named = named ? named + 1 : NULL;
            pid_t tid = named ? rk_packet_take_thread(&named) : -1;
            if (tid <= 0 || tid == thread->tid) {
                thread->order = g_ascii_tolower(**action) == 's' ? RK_THREAD_STEPS : RK_THREAD_RUNS;
                thread->signal = g_ascii_isupper(**action)
                                     ? rk_signal_from_gdb((int)rk_packet_take_number(&number))
                                     : 0;
                // The program never gets the signal of a catchpoint.
                if (thread->signal == SIGFPE && rk_stub_is_at_float_trap(stub, thread->tid)) {
                    thread->signal = 0;
                }
            }
        }
    }
}

// The past cannot be changed, since the rank has already acted on it.
static void settle_changes(RkStub *stub, int signal)
{
    RkHistory *history = stub->history;
    siginfo_t *pending = &history->present->signal;
    bool is_rank = history->present == history->rank,
         has_changed = rk_changes_end(stub->changes, is_rank) || signal != pending->si_signo;
    if (has_changed && is_rank) {
        *pending = signal == pending->si_signo ? *pending : (siginfo_t){.si_signo = signal};
        rk_history_restart(history, RK_HISTORY_CHANGE);
    }
    stub->has_undone |= has_changed && !is_rank;
}

static RkHalt run_alone(RkStub *stub, RkStubThread *thread)
{
    RkHistory *history = stub->history;
    bool is_step = thread->order == RK_THREAD_STEPS;
    int signal = thread->signal;
    thread->signal = 0;
    if (rk_changes_has_call(stub->changes)) {
        stub->packets.has_interruption = false;
        return rk_changes_run_call(stub->changes, &stub->traps, is_step, signal);
    }
    settle_changes(stub, signal);
    // gdb takes a breakpoint out if it is to be passed.
    if (!history->present->signal.si_signo &&
        rk_traps_has_breakpoint(&stub->traps, history->present->registers.rip)) {
        return (RkHalt){RK_HALT_BREAKPOINT};
    }
    return rk_run_forwards(history, &stub->traps, is_step);
}

static void take_over_thread(const RkStub *stub)
{
    const RkCopy *rank = stub->history->rank;
    RkStubThread *thread = &g_array_index(stub->threads, RkStubThread, 0);
    memcpy(thread->watched, rank->watched, sizeof thread->watched);
    thread->debug_control = rank->debug_control;
}

static void go_forwards(RkStub *stub, const char *arguments, GString *reply)
{
    take_actions(stub, arguments);
    RkHalt halt = {RK_HALT_THREAD};
    if (!stub->has_threads) {
        halt = run_alone(stub, &g_array_index(stub->threads, RkStubThread, 0));
        take_over_thread(stub);
    }
    if (halt.reason == RK_HALT_THREAD && !stub->has_threads) {
        stub->has_threads = true;
        rk_history_forget(stub->history, RK_HISTORY_THREADS);
        rk_clocks_hand_back(stub->history->rank);
    }
    if (stub->has_threads) {
        halt = rk_threads_run(stub->history, stub->threads, &stub->traps, &stub->selected);
    }
    report(stub, halt, reply);
}

static void go_backwards(RkStub *stub, const char *arguments, GString *reply)
{
    stub->has_undone |= rk_changes_end(stub->changes, false);
    g_auto(RkTraps) traps = rk_traps_copy(&stub->traps);
    // gdb passes a hit by taking the breakpoint out and making a step. A step back is slow, and gdb
    // does not mind if it leads straight to the next hit.
    bool passes_hit = *arguments == 's' && stub->is_continuing && stub->has_hit;
    g_array_append_vals(traps.breakpoints, &stub->history->present->registers.rip, passes_hit);
    RkHalt halt = rk_run_backwards(stub->history, &traps, *arguments == 's' && !passes_hit);
    stub->has_hit = halt.reason == RK_HALT_BREAKPOINT;
    report(stub, halt, reply);
}

static void kill_rank(RkStub *stub, const char *arguments G_GNUC_UNUSED, GString *reply)
{
    stub->is_over = true;
    g_string_assign(reply, "OK");
}

// The rank goes on from the furthest point that it has reached.
static void detach(RkStub *stub, const char *arguments, GString *reply)
{
    RkHistory *history = stub->history;
    rk_changes_end(stub->changes, true);
    rk_history_forget(history, history->limit);
    rk_history_set_present(history, history->rank);
    if (!stub->has_threads) {
        take_over_thread(stub);
        rk_clocks_hand_back(history->rank);
    }
    RK_FOREACH_VALUE (const RkStubThread, thread, stub->threads) {
        rk_float_masks_restore(thread->tid, history->rank->unmasked_exceptions);
    }
    rk_threads_detach(stub->threads);
    kill_rank(stub, arguments, reply);
}

const RkPacketHandler rk_resume_packets[] = {
    {"?", tell_first_stop},
    {"vCont?", list_actions},
    {"vCont;", go_forwards},
    {"b", go_backwards},
    {"vKill", kill_rank},
    {"D", detach},
    {NULL},
};
