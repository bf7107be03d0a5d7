#include "node/control/filter_block.h"

#include "common/base/scoped.h"
#include "node/backend/inferior.h"
#include "node/backend/inspect_ops.h"
#include "node/control/rank_breakpoints.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define READ_TRACES_US (20 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    uint32_t number, filter;
} Action;

typedef struct {
    uint32_t number;
    int64_t handed; // To the filters, when they were last given the count.
} IgnoreCount;

typedef struct {
    RkFilterBlock *shared; // Or NULL.
    GArray *actions, *ignore_counts;
    GArray *tracers; // RkTraceFormat, by tag. They stay, since a record may be finished late.
    bool is_tracing, is_bypassed;
    uint64_t guard_start, guard_end;
    int64_t read_at_us;
    size_t n_untaken_words; // Of the traces of the rank and its workers.
} Block;

static void unmap(Block *block)
{
    if (block->shared) {
        munmap(g_steal_pointer(&block->shared), sizeof *block->shared);
        g_array_unref(block->actions);
        g_array_unref(block->ignore_counts);
        g_array_unref(block->tracers);
    }
}

static Block *block_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Block), (void (*)(void *))unmap};
    return rk_inferior_part(inferior, &part);
}

// Filters that run meanwhile may pass fewer hits than they could, but never more.
static void write_guard(const Block *block)
{
    volatile RkFilterBlock *shared = block->shared;
    if (!shared) {
        return;
    }
    shared->guard_bytes = UINT64_MAX;
    shared->guard_start = block->guard_start;
    shared->guard_bytes = block->is_bypassed ? UINT64_MAX : block->guard_end - block->guard_start;
}

void rk_filter_block_set_guard(RkInferior *inferior, uint64_t start, uint64_t end)
{
    Block *block = block_of(inferior);
    block->guard_start = start;
    block->guard_end = end;
    write_guard(block);
}

void rk_filter_block_bypass(RkInferior *inferior, bool is_bypassed)
{
    block_of(inferior)->is_bypassed = is_bypassed;
    write_guard(block_of(inferior));
}

bool rk_filter_block_open(RkInferior *inferior, const RkPatchReply *reply)
{
    Block *block = block_of(inferior);
    rk_filter_block_close_actions(inferior);
    unmap(block);
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", reply->gdb, reply->fd);
    rk_autofd int fd = open(path, O_RDWR | O_CLOEXEC);
    void *shared = mmap(NULL, sizeof *block->shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED) {
        return false;
    }
    block->shared = shared;
    block->actions = g_array_new(false, false, sizeof(Action));
    block->ignore_counts = g_array_new(false, false, sizeof(IgnoreCount));
    block->tracers = g_array_new(false, false, sizeof(RkTraceFormat));
    write_guard(block);
    return true;
}

static uint32_t find_ignore_count(Block *block, uint32_t number)
{
    RK_FOREACH_VALUE (const IgnoreCount, count, block->ignore_counts) {
        if (count->number == number) {
            return count - (IgnoreCount *)block->ignore_counts->data;
        }
    }
    block->shared->to_ignore[block->ignore_counts->len] = 0;
    return g_array_append_vals(block->ignore_counts, &(IgnoreCount){number}, 1)->len - 1;
}

void rk_filter_block_enter(RkInferior *inferior, uint32_t number, const RkTraceFormat *format,
                           RkFilterAction *action)
{
    Block *block = block_of(inferior);
    action->ignores &= block->ignore_counts->len < RK_MAX_PATCHES;
    if (action->ignores) {
        action->ignore_index = find_ignore_count(block, number);
    } else if (format->number) {
        action->tag = g_array_append_vals(block->tracers, format, 1)->len;
        block->is_tracing = true;
    }
}

void rk_filter_block_count_passes(RkInferior *inferior, uint32_t number, uint32_t index)
{
    Action action = {number, index};
    g_array_append_val(block_of(inferior)->actions, action);
}

bool rk_filter_block_has_passed(RkInferior *inferior, int thread)
{
    const RkFilterBlock *shared = block_of(inferior)->shared;
    for (size_t i = 0; shared && i < RK_MAX_FAULTED; i++) {
        pid_t tid = shared->faulted[i];
        if (tid && tid == inferior->backend->inspect->find_tid(inferior, thread)) {
            return true;
        }
    }
    return false;
}

// The process can write anything into the ring, so nothing in it is trusted.
void rk_filter_block_read_traces(RkInferior *inferior)
{
    Block *block = block_of(inferior);
    RkFilterBlock *shared = block->shared;
    if (!block->is_tracing) {
        return;
    }
    RkTraceLog log = {inferior};
    uint64_t tail = shared->ring_tail;
    for (uint64_t end = tail + MIN(shared->ring_head - tail, RK_TRACE_RING_WORDS); tail < end;) {
        _Atomic uint64_t *record = &shared->ring[tail % RK_TRACE_RING_WORDS];
        uint64_t index = *record - 1, values[RK_MAX_TRACED_VALUES];
        if (index >= block->tracers->len) {
            break; // It is still being written.
        }
        const RkTraceFormat *format = &g_array_index(block->tracers, RkTraceFormat, index);
        for (size_t i = 0; i <= format->n_values; i++) {
            values[i ? i - 1 : 0] = atomic_load_explicit(&record[i], memory_order_relaxed);
            atomic_store_explicit(&record[i], 0, memory_order_relaxed);
        }
        rk_trace_log_add(&log, format, values);
        tail += 1 + format->n_values;
    }
    shared->ring_tail = tail;
    block_of(inferior->rank_process)->n_untaken_words += rk_trace_log_send(&log);
    block->read_at_us = g_get_monotonic_time() + READ_TRACES_US;
}

bool rk_filter_block_holds_hits(const RkInferior *inferior)
{
    return block_of(inferior->rank_process)->n_untaken_words > RK_TRACE_RING_WORDS;
}

void rk_filter_block_note_traces_taken(RkInferior *inferior)
{
    block_of(inferior->rank_process)->n_untaken_words = 0;
}

int64_t rk_filter_block_due_us(const RkInferior *inferior)
{
    const Block *block = block_of(inferior);
    bool has_records = block->is_tracing && block->shared->ring_head != block->shared->ring_tail;
    return block->is_tracing && !rk_filter_block_holds_hits(inferior) &&
                   (inferior->state == RK_RUNNING || has_records)
               ? block->read_at_us
               : INT64_MAX;
}

// Only the filters of the rank's own process are given ignore counts.
void rk_filter_block_take_counts(RkInferior *inferior)
{
    const Block *block = block_of(inferior->rank_process);
    rk_filter_block_read_traces(inferior);
    for (size_t i = 0; block->shared && i < block->ignore_counts->len; i++) {
        IgnoreCount *count = &g_array_index(block->ignore_counts, IgnoreCount, i);
        RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, count->number);
        int64_t left = atomic_exchange(&block->shared->to_ignore[i], 0);
        uint32_t n_ignored = count->handed - CLAMP(left, 0, count->handed);
        count->handed = 0;
        if (breakpoint) {
            breakpoint->n_hits += n_ignored;
            breakpoint->n_to_ignore -= MIN(n_ignored, breakpoint->n_to_ignore);
        }
    }
}

void rk_filter_block_hand_counts_back(RkInferior *inferior)
{
    const Block *block = block_of(inferior->rank_process);
    for (size_t i = 0; block->shared && i < block->ignore_counts->len; i++) {
        IgnoreCount *count = &g_array_index(block->ignore_counts, IgnoreCount, i);
        const RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, count->number);
        if (breakpoint && count->handed == 0) {
            block->shared->to_ignore[i] = count->handed = breakpoint->n_to_ignore;
        }
    }
}

// Threads that share a stripe may lose some of each other's counts.
static void add_passes(const Block *block, uint32_t filter, RkRankBreakpoint *breakpoint)
{
    size_t n_stripes = 0;
    for (size_t i = 0; i < RK_PASS_STRIPES; i++) {
        breakpoint->n_reached += block->shared->passes[i][filter];
        n_stripes += block->shared->passes[i][filter] > 0;
    }
    breakpoint->may_be_reached_more |= n_stripes > 1;
}

void rk_filter_block_close_actions(RkInferior *inferior)
{
    Block *block = block_of(inferior);
    if (!block->shared) {
        return;
    }
    rk_filter_block_take_counts(inferior);
    RK_FOREACH_VALUE (const Action, action, block->actions) {
        RkRankBreakpoint *breakpoint = rk_breakpoint_find(inferior, action->number);
        if (breakpoint) {
            add_passes(block, action->filter, breakpoint);
        }
    }
    RK_FOREACH_VALUE (const Action, action, block->actions) {
        for (size_t i = 0; i < RK_PASS_STRIPES; i++) {
            block->shared->passes[i][action->filter] = 0;
        }
    }
    g_array_set_size(block->actions, 0);
    g_array_set_size(block->ignore_counts, 0);
    block->is_tracing = false;
    rk_filter_block_hand_counts_back(inferior);
}
