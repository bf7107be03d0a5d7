#include "rank/heap/edges.h"

#include "rank/heap/budget.h"
#include "rank/heap/damage.h"
#include "rank/heap/guards.h"
#include "rank/heap/system.h"
#include "rank/heap/write_recorder.h"

#include <stdatomic.h>

enum {
    N_WATCHES = 4,
    MAX_WATCHED_BYTES = 8,
    WATCH_COST_US = 100,
};

typedef struct {
    _Atomic uintptr_t block; // Its address, or 0 if the watch is free.
    uintptr_t address;
    size_t bytes;
    uint64_t serial; // Higher in newer watches.
    RkWriteRecorder recorder;
} Watch;

// Nobody waits for this lock, since its holder may wait for the loader or for a fork(). A write
// that is passed over for that reason is still found afterwards.
static atomic_flag is_busy = ATOMIC_FLAG_INIT;
static Watch watches[N_WATCHES];
static uint64_t last_serial;
static int64_t last_start_us = -RK_WRITE_RECORDER_LIFE_US;
static RkHeapBudget budget = {300 * 1000, 1};

static void stop(Watch *watch)
{
    rk_write_recorder_stop(&watch->recorder);
    watch->block = 0;
}

// Ends @watch if it has seen a write.
static void report(Watch *watch)
{
    RkCaller writer;
    RkStackCopy stack;
    if (watch->block && rk_write_recorder_find(&watch->recorder, &writer, &stack)) {
        rk_heap_damage_blame(watch->block, watch->address, watch->bytes,
                             rk_heap_site_of_copy(&writer, &stack));
        stop(watch);
    }
}

static void finish(Watch *watch)
{
    report(watch);
    stop(watch);
}

// Overruns are the more common mistake, so a watch on a block's end is worth more than any on a
// start.
static uint64_t worth_of(const Watch *watch)
{
    bool is_at_end = watch->address >= watch->block;
    return watch->block ? (uint64_t)is_at_end << 63 | watch->serial : 0;
}

// Watches that overlap in time slow the program only once.
static bool can_afford(void)
{
    int64_t now_us = rk_heap_time_us(CLOCK_PROCESS_CPUTIME_ID), added_us = now_us - last_start_us;
    added_us = added_us < RK_WRITE_RECORDER_LIFE_US ? added_us : RK_WRITE_RECORDER_LIFE_US;
    bool can_pay = rk_heap_budget_spend(&budget, WATCH_COST_US + added_us);
    last_start_us = can_pay ? now_us : last_start_us;
    return can_pay;
}

static void start(uintptr_t block, uintptr_t address, size_t bytes)
{
    Watch wanted = {block, address, bytes, ++last_serial}, *least = watches;
    for (Watch *watch = watches; watch < watches + N_WATCHES; watch++) {
        least = worth_of(watch) < worth_of(least) ? watch : least;
    }
    if (worth_of(least) < worth_of(&wanted) && can_afford()) {
        finish(least);
        if (rk_write_recorder_start(&wanted.recorder, address, bytes)) {
            *least = wanted;
        }
    }
}

void rk_heap_edges_watch(const RkHeapBlock *block)
{
    if (!rk_heap_guards_has_first_claim(block) || atomic_flag_test_and_set(&is_busy)) {
        return;
    }
    uintptr_t end = block->address + block->size;
    if (rk_heap_guards_room_after(block)) {
        start(block->address, end, (size_t)1 << __builtin_ctzl(end | MAX_WATCHED_BYTES));
    }
    if (rk_heap_guards_room_before(block) && block->address % MAX_WATCHED_BYTES == 0) {
        start(block->address, block->address - MAX_WATCHED_BYTES, MAX_WATCHED_BYTES);
    }
    atomic_flag_clear(&is_busy);
}

void rk_heap_edges_release(uintptr_t address)
{
    for (Watch *watch = watches; watch < watches + N_WATCHES; watch++) {
        if (watch->block == address && !atomic_flag_test_and_set(&is_busy)) {
            finish(watch);
            atomic_flag_clear(&is_busy);
        }
    }
}

void rk_heap_edges_report(void)
{
    if (atomic_flag_test_and_set(&is_busy)) {
        return;
    }
    for (Watch *watch = watches; watch < watches + N_WATCHES; watch++) {
        report(watch);
    }
    atomic_flag_clear(&is_busy);
}

void rk_heap_edges_reset(void)
{
    for (Watch *watch = watches; watch < watches + N_WATCHES; watch++) {
        *watch = (Watch){0};
    }
    last_start_us = -RK_WRITE_RECORDER_LIFE_US;
    atomic_flag_clear(&is_busy);
}
