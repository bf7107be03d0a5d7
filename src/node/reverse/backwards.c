#include "node/reverse/backwards.h"

#include "common/base/scoped.h"
#include "node/reverse/walk.h"
#include "node/reverse/written_pages.h"
#include "node/target/maps.h"
#include "node/target/proc.h"

#include <elf.h>
#include <string.h>

enum {
    // So many traps take about as long as splitting a stretch.
    MAX_HITS = 150,
    // A shorter slice would mostly go to the page faults of a new fork.
    MIN_SLICE_NS = 1000000,
    // A longer slice is measured in processor time, which the machine's load does not affect.
    MAX_TIMED_SLICE_NS = 80000000,
};

typedef struct {
    RkHistory *history;
    const RkTraps *traps; // NULL for a step.
    RkHalt failure;       // Its reason is RK_HALT_STEP while there is none.

    // The last hit in the stretch at hand. A count of 0 means the checkpoint itself.
    bool has_hit;
    RkLeg hit;
    RkPathEnd at_hit;
} Search;

static bool is_under_way(Search *search, const RkWalk *walk)
{
    if (walk->state > RK_WALK_ARRIVED) {
        search->failure =
            (RkHalt){RK_HALT_LIMIT, .limit = walk->state == RK_WALK_ASTRAY ? RK_HISTORY_ASTRAY
                                                                           : RK_HISTORY_NO_FORK};
    } else if (search->history->runner.was_interrupted) {
        search->failure.reason = RK_HALT_INTERRUPTED;
    }
    return walk->state == RK_WALK_UNDER_WAY && !search->failure.reason;
}

// Steps on to a moment for a checkpoint. Returns NULL if the stretch ends first.
static RkCheckpoint *settle_nearby(Search *search, RkWalk *walk)
{
    walk->pause_call = walk->pause_cpu_ns = 0;
    for (uint32_t n_tried = 0; is_under_way(search, walk); n_tried++) {
        if (rk_history_is_good_moment(walk->fork, n_tried)) {
            return rk_walk_settle(walk);
        }
        rk_walk_move(walk, NULL, true);
    }
    return NULL;
}

static int64_t *find_distance_ns(RkHistory *history, const RkCheckpoint *from)
{
    RkCheckpoint *to = rk_history_neighbour(history, from, 1);
    return to ? &to->distance_ns : &history->end.distance_ns;
}

// Each of these adds a checkpoint late in the stretch after @from, or returns NULL.

static RkCheckpoint *split_by_calls(Search *search, RkCheckpoint *from)
{
    g_auto(RkWalk) walk = rk_walk_begin(search->history, from);
    uint64_t first = from->copy->n_calls;
    walk.pause_call = search->traps ? first + (walk.end_call - first) * 3 / 4 : walk.end_call - 1;
    while (is_under_way(search, &walk) && walk.pause_call &&
           rk_walk_move(&walk, NULL, false).end != RK_RAN_TO_CALL) {
    }
    return settle_nearby(search, &walk);
}

// A slice that is too long corrects the estimate of the stretch.
static RkCheckpoint *split_by_time(Search *search, RkCheckpoint *from)
{
    int64_t *distance_ns = find_distance_ns(search->history, from), slice_ns = *distance_ns / 8 * 7;
    g_auto(RkWalk) walk = rk_walk_begin(search->history, from);
    if (!is_under_way(search, &walk)) {
        return NULL;
    }
    if (slice_ns > MAX_TIMED_SLICE_NS) {
        walk.pause_cpu_ns = slice_ns;
    } else {
        walk.fork->slice_ns = slice_ns;
    }
    while (is_under_way(search, &walk) && !walk.fork->is_due) {
        rk_walk_move(&walk, NULL, false);
    }
    int64_t used_ns = rk_copy_cpu_ns(walk.fork);
    RkCheckpoint *added = settle_nearby(search, &walk);
    *distance_ns = added ? *distance_ns : MIN(used_ns, slice_ns) / 4 * 3;
    return added;
}

// Runs until the trampoline has been passed @count times, or else to the end, and then sets that to
// how often it was. It is that of @counter, or without one that of the end.
static RkCheckpoint *run_passes(Search *search, RkCheckpoint *from, RkLandmark *counter,
                                uint64_t *count)
{
    g_auto(RkWalk) walk = rk_walk_begin(search->history, from);
    uint64_t *left = rk_landmark_countdown(counter ? counter : walk.to->landmark);
    walk.counter = counter;
    *left = *count;
    while (is_under_way(search, &walk) && *left > 0) {
        rk_walk_move(&walk, NULL, false);
    }
    *count -= *left;
    *left = 0;
    return settle_nearby(search, &walk);
}

// Finds the last time that the end's instruction has run before, or else the beginning's. Unlike a
// timer, this works down to a single round of a loop.
static RkCheckpoint *split_by_count(Search *search, RkCheckpoint *from)
{
    uint64_t count = UINT64_MAX;
    if (rk_history_neighbour(search->history, from, 1)) {
        run_passes(search, from, NULL, &count);
        if (count-- > 1) {
            return run_passes(search, from, NULL, &count);
        }
    }
    g_autoptr(RkLandmark) counter = rk_landmark_new(from->copy, NULL);
    count = UINT64_MAX;
    if (rk_landmark_code(counter)->size == 0) {
        return NULL;
    }
    run_passes(search, from, counter, &count);
    return count > 0 ? run_passes(search, from, counter, &count) : NULL;
}

// Returns the new checkpoint, or @from.
static RkCheckpoint *split(Search *search, RkCheckpoint *from)
{
    RkHistory *history = search->history;
    const RkCheckpoint *to = rk_history_neighbour(history, from, 1);
    RkCheckpoint *added = NULL;
    // The stops at system calls would upset a timer.
    if ((to ? to->copy->n_calls : history->end.n_calls) > from->copy->n_calls) {
        added = split_by_calls(search, from);
        return added ? added : from;
    }
    while (!added && !search->failure.reason && *find_distance_ns(history, from) > MIN_SLICE_NS) {
        added = split_by_time(search, from);
    }
    added = added ? added : split_by_count(search, from);
    return added ? added : from;
}

static void note_hit(Search *search, const RkWalk *walk, RkLeg leg)
{
    const RkCopy *fork = walk->fork;
    search->has_hit = true;
    search->hit = leg;
    search->at_hit =
        (RkPathEnd){fork->n_calls, fork->registers.rip, fork->registers.rsp, rk_copy_cpu_ns(fork)};
}

// Counts what has happened at the moment of @result. Returns whether there was anything.
static bool count_hits(Search *search, const RkWalk *walk, RkRunResult result, uint64_t *counts)
{
    const RkTraps *traps = search->traps;
    // The end of a stretch belongs to the next, but the instruction that leads there does not.
    bool is_new = result.has_moved && walk->state != RK_WALK_ARRIVED, is_hit = result.hits;
    if (!traps) {
        if (is_new) {
            note_hit(search, walk, (RkLeg){RK_LEG_STEP, .count = ++counts[0]});
        }
        return is_new;
    }
    for (size_t i = 0; i < traps->n_watches; i++) {
        if (result.hits >> i & 1) {
            note_hit(search, walk, (RkLeg){RK_LEG_WATCH, traps->watches[i], ++counts[i]});
        }
    }
    if (result.exceptions && walk->state != RK_WALK_ARRIVED) {
        // The users' watches leave this count free.
        uint64_t count = ++counts[RK_MAX_USER_WATCHES];
        note_hit(search, walk, (RkLeg){RK_LEG_FLOAT_TRAP, {.size = traps->exceptions}, count});
        is_hit = true;
    }
    for (size_t i = 0; is_new && i < traps->breakpoints->len; i++) {
        uint64_t pc = walk->fork->registers.rip;
        if (g_array_index(traps->breakpoints, uint64_t, i) == pc) {
            note_hit(search, walk,
                     (RkLeg){RK_LEG_BREAKPOINT, {pc}, ++counts[RK_N_DEBUG_REGISTERS + i]});
            is_hit = true;
        }
    }
    return is_hit;
}

// Looks for the last hit in the stretch after @from. If there are too many, returns a new
// checkpoint in that stretch instead.
static RkCheckpoint *scan(Search *search, RkCheckpoint *from)
{
    const RkTraps *traps = search->traps;
    g_autofree uint64_t *counts =
        g_new0(uint64_t, RK_N_DEBUG_REGISTERS + (traps ? traps->breakpoints->len : 0));
    g_auto(RkWalk) walk = rk_walk_begin(search->history, from);
    uint64_t pc = from->copy->registers.rip;
    search->has_hit = false;
    if (is_under_way(search, &walk) && (!traps || rk_traps_has_breakpoint(traps, pc))) {
        note_hit(search, &walk, (RkLeg){traps ? RK_LEG_BREAKPOINT : RK_LEG_STEP});
    }
    for (uint32_t n_hits = 0, n_tried = 0; is_under_way(search, &walk);) {
        bool is_enough = n_hits >= MAX_HITS;
        if (is_enough && rk_history_is_good_moment(walk.fork, n_tried++)) {
            return rk_walk_settle(&walk);
        }
        n_hits +=
            count_hits(search, &walk, rk_walk_move(&walk, traps, !traps || is_enough), counts);
    }
    return NULL;
}

// gdb always has breakpoints in the loader, which only tell it of libraries.
static bool has_only_watches(const RkTraps *traps, const RkCopy *copy)
{
    g_autoptr(RkMaps) maps = rk_maps_read(copy->pid);
    const RkMapping *loader = rk_maps_find(maps, rk_proc_auxv(copy->pid, AT_BASE));
    RK_FOREACH_VALUE (const uint64_t, address, traps->breakpoints) {
        const RkMapping *mapping = rk_maps_find(maps, *address);
        if (!loader || !mapping || mapping->inode != loader->inode) {
            return false;
        }
    }
    return !traps->exceptions;
}

// Tests whether the stretch after @from has left the pages of all watches alone.
static bool is_quiet(const Search *search, const RkCheckpoint *from)
{
    const RkCheckpoint *to = rk_history_neighbour(search->history, from, 1);
    for (size_t i = 0; to && i < search->traps->n_watches; i++) {
        const RkWatchedWord *word = &search->traps->watches[i];
        if (word->is_for_access || rk_written_pages_contain(to->written_pages, word->address) ||
            rk_system_calls_may_hide_write(search->history->runner.calls, from->copy->n_calls,
                                           to->copy->n_calls, word->address)) {
            return false;
        }
    }
    return to != NULL;
}

// Makes the path end at the last hit, or else at the first checkpoint. Returns false if it has not.
static bool shorten_path(Search *search)
{
    RkHistory *history = search->history;
    RkCheckpoint *from = history->checkpoints->pdata[history->checkpoints->len - 1], *earlier;
    bool may_skip = search->traps && has_only_watches(search->traps, history->present);
    search->has_hit = false;
    while (!search->failure.reason) {
        RkCheckpoint *added = may_skip && is_quiet(search, from) ? NULL : scan(search, from);
        if (added) {
            from = split(search, added);
        } else if (!search->has_hit && (earlier = rk_history_neighbour(history, from, -1))) {
            from = earlier;
        } else if (!search->failure.reason) {
            rk_history_cut(history, from);
            g_array_append_vals(history->path, &search->hit, search->has_hit && search->hit.count);
            history->end = search->has_hit ? search->at_hit : (RkPathEnd){from->copy->n_calls};
            return true;
        }
    }
    return false;
}

// A path that ends with a step need not be searched.
static bool drop_last_step(RkHistory *history)
{
    GArray *path = history->path;
    RkLeg *last = path->len > 0 ? &g_array_index(path, RkLeg, path->len - 1) : NULL;
    if (!last || last->kind != RK_LEG_STEP || (path->len > 1 && last->count == 1)) {
        return false;
    }
    g_array_set_size(path, path->len - (--last->count == 0));
    history->end.pc = 0;
    return true;
}

// Makes a fork at the end of the path the present.
static bool follow_path(RkHistory *history)
{
    RkCheckpoint *last = history->checkpoints->pdata[history->checkpoints->len - 1];
    g_auto(RkWalk) walk = rk_walk_begin(history, last);
    while (walk.state == RK_WALK_UNDER_WAY) {
        rk_walk_move(&walk, NULL, false);
    }
    if (walk.state == RK_WALK_ARRIVED) {
        history->end.n_calls = walk.fork->n_calls;
        rk_history_set_present(history, g_steal_pointer(&walk.fork));
    }
    return walk.state == RK_WALK_ARRIVED;
}

RkHalt rk_run_backwards(RkHistory *history, const RkTraps *traps, bool is_step)
{
    RkHalt halt = {RK_HALT_LIMIT, .limit = history->limit};
    Search search = {history, is_step ? NULL : traps, .has_hit = true};
    uint64_t values[RK_N_DEBUG_REGISTERS];
    rk_traps_read_values(traps, history->present, memset(values, 0, sizeof values));
    if (history->checkpoints->len == 0) {
        return halt;
    }
    if (!(is_step && drop_last_step(history)) && !shorten_path(&search)) {
        return search.failure;
    }
    if (search.has_hit && search.hit.kind == RK_LEG_WATCH) {
        halt = (RkHalt){RK_HALT_WATCH, search.hit.word};
        search.traps = NULL;
        halt = shorten_path(&search) ? halt : search.failure;
    } else if (search.has_hit && search.hit.kind == RK_LEG_FLOAT_TRAP) {
        halt = (RkHalt){RK_HALT_SIGNAL, .signal = SIGFPE};
    } else if (search.has_hit) {
        halt = (RkHalt){is_step ? RK_HALT_STEP : RK_HALT_BREAKPOINT};
    }
    if (!follow_path(history)) {
        rk_history_restart(history, RK_HISTORY_ASTRAY);
        return (RkHalt){RK_HALT_LIMIT, .limit = RK_HISTORY_ASTRAY};
    }
    unsigned changed = is_step ? rk_traps_read_values(traps, history->present, values) : 0;
    return changed ? (RkHalt){RK_HALT_WATCH, traps->watches[__builtin_ctz(changed)]} : halt;
}
