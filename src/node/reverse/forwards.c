#include "node/reverse/forwards.h"

#include "common/base/scoped.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
    // Each stop of a path costs a trap whenever the path is followed.
    MAX_PATH_STOPS = 100,
    // A signal that the rank has sent to itself and keeps blocked would be lost in a fork.
    MAX_SOUGHT_MOMENTS = 1000,
};

static void add_leg(RkHistory *history, RkLegKind kind, RkWatchedWord word)
{
    GArray *path = history->path;
    RkLeg *last = path->len > 0 ? &g_array_index(path, RkLeg, path->len - 1) : NULL;
    if (last && last->kind == kind && last->word.address == word.address &&
        last->word.size == word.size && last->word.is_for_access == word.is_for_access) {
        last->count++;
    } else {
        g_array_append_vals(path, &((RkLeg){kind, word, 1}), 1);
    }
    const RkCopy *present = history->present;
    history->end = (RkPathEnd){present->n_calls, present->registers.rip, present->registers.rsp,
                               rk_copy_cpu_ns(present) - history->last_cpu_ns};
}

static bool is_checkpoint_due(const RkHistory *history)
{
    uint64_t n_stops = 0;
    RK_FOREACH_VALUE (const RkLeg, leg, history->path) {
        n_stops += leg->count;
    }
    return history->n_sought > 0 || n_stops >= MAX_PATH_STOPS ||
           rk_copy_cpu_ns(history->present) - history->last_cpu_ns >= history->interval_ns;
}

// Returns false if a later moment must be tried.
static bool try_checkpoint(RkHistory *history)
{
    if (rk_history_is_good_moment(history->present, history->n_sought++)) {
        rk_history_add_present(history);
    } else if (history->n_sought > MAX_SOUGHT_MOMENTS) {
        rk_history_forget(history, RK_HISTORY_SIGNAL);
        history->last_cpu_ns = rk_copy_cpu_ns(history->present);
        history->n_sought = 0;
    }
    return history->n_sought == 0;
}

// The present has reached the first call that is not in the log. The rank, which waits somewhere
// before that same call, has the files that the call needs.
static bool hand_over(RkHistory *history)
{
    RkCopy *rank = history->rank;
    g_auto(RkTraps) none = rk_traps_new();
    RkRunEnd end;
    do {
        RkRunOrder order = {&none, .until_call = rank->n_calls};
        end = rk_runner_run(&history->runner, rank, &order).end;
    } while (end == RK_RAN_ON || end == RK_RAN_TO_SIGNAL);
    const RkUserRegisters *wanted = &history->present->registers;
    bool ok = end == RK_RAN_TO_CALL && rank->registers.rip == wanted->rip &&
              rank->registers.rsp == wanted->rsp;
    history->end.distance_ns = rk_copy_cpu_ns(history->present) - history->last_cpu_ns;
    rk_history_set_present(history, rank);
    return ok;
}

// A new program could not be debugged, and is no part of the replay.
static RkHalt end_rank(RkHistory *history)
{
    RkCopy *rank = history->rank;
    rk_history_forget(history, history->limit);
    if (rank->registers.rax == SYS_execve || rank->registers.rax == SYS_execveat) {
        rk_copy_send(rank, SIGKILL);
    }
    while (!rank->has_ended) {
        rk_copy_resume(rank, PTRACE_CONT);
        while (!rk_copy_try_wait(rank)) {
        }
    }
    return (RkHalt){RK_HALT_ENDED};
}

static RkHalt go_astray(RkHistory *history)
{
    rk_history_restart(history, RK_HISTORY_ASTRAY);
    return (RkHalt){RK_HALT_LIMIT, .limit = RK_HISTORY_ASTRAY};
}

// A fork that has died of the rank's own signal shows what the rank will do.
static RkHalt take_end(RkHistory *history, int signal)
{
    bool is_rank = history->present == history->rank;
    if (!is_rank && !history->rank->has_ended &&
        (!signal || hand_over(history) || !history->rank->has_ended)) {
        return go_astray(history);
    }
    return (RkHalt){RK_HALT_ENDED};
}

// Returns whether the run is over at the moment of @result, and then sets @halt.
static bool take_moment(RkHistory *history, const RkTraps *traps, bool is_step, RkRunResult result,
                        RkHalt *halt)
{
    const RkCopy *present = history->present;
    uint64_t pc = present->registers.rip;
    if (result.end == RK_RAN_TO_SIGNAL) {
        add_leg(history, RK_LEG_SIGNAL, (RkWatchedWord){0});
        *halt = (RkHalt){RK_HALT_SIGNAL,
                         .signal = present->signal.si_signo ? present->signal.si_signo : SIGTRAP};
    } else if (result.exceptions) {
        add_leg(history, RK_LEG_FLOAT_TRAP, (RkWatchedWord){.size = traps->exceptions});
        *halt = (RkHalt){RK_HALT_SIGNAL, .signal = SIGFPE};
    } else if (result.hits) {
        *halt = (RkHalt){RK_HALT_WATCH, traps->watches[__builtin_ctz(result.hits)]};
        add_leg(history, RK_LEG_WATCH, halt->word);
    } else if (result.has_moved && is_step) {
        add_leg(history, RK_LEG_STEP, (RkWatchedWord){0});
        *halt = (RkHalt){RK_HALT_STEP};
    } else if (result.has_moved && rk_traps_has_breakpoint(traps, pc)) {
        add_leg(history, RK_LEG_BREAKPOINT, (RkWatchedWord){pc});
        *halt = (RkHalt){RK_HALT_BREAKPOINT};
    } else {
        return false;
    }
    return true;
}

RkHalt rk_run_forwards(RkHistory *history, const RkTraps *traps, bool is_step)
{
    for (;;) {
        RkCopy *present = history->present, *rank = history->rank;
        int signal = present->signal.si_signo;
        RkRunOrder order = {traps, NULL, present == rank ? UINT64_MAX : rank->n_calls,
                            history->last_cpu_ns + history->interval_ns,
                            is_step || history->n_sought > 0 || !history->interval_ns};
        RkRunResult result = rk_runner_run(&history->runner, present, &order);
        if (result.end == RK_RAN_OUT || rank->has_ended) {
            return take_end(history, signal);
        }
        bool is_at_frontier = result.end == RK_RAN_TO_CALL && present->n_calls == order.until_call;
        if (result.end == RK_RAN_ASTRAY || (is_at_frontier && !hand_over(history))) {
            return go_astray(history);
        }
        if (result.end == RK_RAN_TO_LAST || result.end == RK_RAN_TO_THREAD) {
            return present != rank                ? go_astray(history)
                   : result.end == RK_RAN_TO_LAST ? end_rank(history)
                                                  : (RkHalt){RK_HALT_THREAD};
        }
        if (result.end == RK_RAN_TO_OUTSIDE) {
            rk_history_restart(history, RK_HISTORY_SIGNAL);
            return (RkHalt){RK_HALT_SIGNAL, .signal = rank->signal.si_signo};
        }
        RkHalt halt = {RK_HALT_INTERRUPTED};
        bool is_over = take_moment(history, traps, is_step, result, &halt),
             is_interrupted = history->runner.was_interrupted && !is_over;
        if (result.end == RK_RAN_PAST_UNIQUE) {
            rk_history_restart(history, RK_HISTORY_SYSTEM_CALL);
        } else if (is_interrupted || is_checkpoint_due(history)) {
            // No leg leads to where an interruption has come, so that needs a checkpoint.
            is_interrupted &= try_checkpoint(history);
        }
        if (is_over || is_interrupted) {
            return halt;
        }
    }
}
