#include "node/reverse/walk.h"

static void check_arrival(RkWalk *walk)
{
    const RkCopy *fork = walk->fork;
    const RkPathEnd *end = &walk->history->end;
    if (walk->to) {
        if (!fork->signal.si_signo && rk_landmark_is_reached(walk->to->landmark, fork)) {
            walk->state = RK_WALK_ARRIVED;
        }
    } else if (walk->legs->len == 0) {
        bool is_expected =
            !end->pc || (fork->registers.rip == end->pc && fork->registers.rsp == end->sp &&
                         fork->n_calls == end->n_calls);
        walk->state = is_expected ? RK_WALK_ARRIVED : RK_WALK_ASTRAY;
    }
}

RkWalk rk_walk_begin(RkHistory *history, RkCheckpoint *from)
{
    RkCheckpoint *to = rk_history_neighbour(history, from, 1);
    RkWalk walk = {history,
                   from,
                   to,
                   rk_copy_fork(from->copy),
                   g_array_copy(history->path),
                   to ? to->copy->n_calls : history->end.n_calls};
    if (to && !to->landmark) {
        to->landmark = rk_landmark_new(to->copy, to->written_pages);
    }
    if (walk.fork) {
        check_arrival(&walk);
    } else {
        walk.state = RK_WALK_NO_FORK;
    }
    return walk;
}

void rk_walk_clear(RkWalk *walk)
{
    g_clear_pointer(&walk->fork, rk_copy_free);
    g_clear_pointer(&walk->legs, g_array_unref);
}

// The leg's watch is number @watch.
static bool has_happened(const RkLeg *leg, const RkCopy *fork, RkRunResult result, size_t watch)
{
    switch (leg->kind) {
    case RK_LEG_STEP:
        return result.has_moved;
    case RK_LEG_BREAKPOINT:
        return result.has_moved && fork->registers.rip == leg->word.address;
    case RK_LEG_WATCH:
        return result.hits >> watch & 1;
    case RK_LEG_FLOAT_TRAP:
        return result.exceptions & leg->word.size;
    default:
        return result.end == RK_RAN_TO_SIGNAL;
    }
}

RkRunResult rk_walk_move(RkWalk *walk, const RkTraps *traps, bool is_step)
{
    RkCopy *fork = walk->fork;
    RkLeg *leg = walk->to ? NULL : &g_array_index(walk->legs, RkLeg, 0);
    g_auto(RkTraps) all = traps ? rk_traps_copy(traps) : rk_traps_new();
    size_t n_watches = all.n_watches;
    all.reference = walk->history->present;
    if (leg && leg->kind == RK_LEG_BREAKPOINT) {
        g_array_append_val(all.breakpoints, leg->word.address);
    } else if (leg && leg->kind == RK_LEG_WATCH) {
        all.watches[all.n_watches++] = leg->word;
    } else if (leg && leg->kind == RK_LEG_FLOAT_TRAP) {
        all.exceptions |= leg->word.size;
    }
    RkLandmark *landmark = walk->to && fork->n_calls == walk->end_call ? walk->to->landmark : NULL;
    if (landmark && walk->counter) {
        g_array_append_vals(all.breakpoints, &rk_landmark_code(landmark)->address, 1);
    }
    RkRunOrder order = {&all, walk->counter ? walk->counter : landmark,
                        walk->pause_call ? walk->pause_call : walk->end_call, walk->pause_cpu_ns,
                        is_step || (leg && leg->kind == RK_LEG_STEP)};
    RkRunResult result = rk_runner_run(&walk->history->runner, fork, &order);
    if (result.end != RK_RAN_ON && result.end != RK_RAN_TO_SIGNAL && result.end != RK_RAN_TO_CALL) {
        walk->state = RK_WALK_ASTRAY;
        return (RkRunResult){result.end};
    }
    if (leg && has_happened(leg, fork, result, n_watches) && --leg->count == 0) {
        g_array_remove_index(walk->legs, 0);
    }
    check_arrival(walk);
    if (!walk->state && result.end == RK_RAN_TO_CALL && fork->n_calls == walk->end_call) {
        walk->state = RK_WALK_ASTRAY;
    }
    result.exceptions &= traps ? traps->exceptions : 0;
    result.hits &= (1U << n_watches) - 1;
    return result;
}

RkCheckpoint *rk_walk_settle(RkWalk *walk)
{
    RkHistory *history = walk->history;
    if (!walk->to) {
        g_array_unref(history->path);
        history->path = g_steal_pointer(&walk->legs);
    }
    int64_t distance_ns = rk_copy_cpu_ns(walk->fork);
    return rk_history_insert(history, walk->from, g_steal_pointer(&walk->fork), distance_ns);
}
