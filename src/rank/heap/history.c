#include "rank/heap/history.h"

#include "rank/heap/blocks.h"
#include "rank/heap/damage.h"
#include "rank/heap/edges.h"
#include "rank/heap/growth.h"
#include "rank/heap/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

enum {
    // When the samples are used up, each two become one.
    MAX_SAMPLES = 128,
    FIRST_INTERVAL_US = 4000,
    // After a block of this size the heap is measured, whatever the time.
    LARGE_BYTES = 64 * 1024,
    // The log is renewed after the heap has grown by a sixteenth, or the run has; but not for less
    // than these.
    LEAST_NEWS_BYTES = 4 << 20,
    LEAST_NEWS_US = 250 * 1000,
    NEWS_SHARE = 16,
};

// The most that the process had in one interval.
typedef struct {
    uint64_t heap_bytes, resident_bytes;
} Sample;

typedef struct {
    int64_t opened_us, interval_us, written_us;
    uint64_t written_bytes; // The most that the heap has had in any log.
    Sample samples[MAX_SAMPLES];
    size_t n_samples;
    uint64_t heap_bytes, resident_bytes; // As last measured.
    uint64_t failed_bytes;
    unsigned next_shard;
    bool has_noted_closing;
} History;

static History history;
static RkLogFile file;
static _Atomic bool is_open;
static _Atomic int64_t measured_us; // By the coarse clock.

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

// The second number in statm counts the resident pages.
static uint64_t read_resident_bytes(void)
{
    char text[64] = "";
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        syscall(SYS_read, fd, text, sizeof text - 1);
        syscall(SYS_close, fd);
    }
    const char *at = text;
    while (*at && *at++ != ' ') {
    }
    uint64_t pages = 0;
    for (; *at >= '0' && *at <= '9'; at++) {
        pages = 10 * pages + (*at - '0');
    }
    return pages * getpagesize();
}

static void halve_samples(void)
{
    for (size_t i = 0; 2 * i < history.n_samples; i++) {
        Sample first = history.samples[2 * i];
        Sample second = 2 * i + 1 < history.n_samples ? history.samples[2 * i + 1] : first;
        history.samples[i] = (Sample){larger(first.heap_bytes, second.heap_bytes),
                                      larger(first.resident_bytes, second.resident_bytes)};
    }
    history.n_samples = (history.n_samples + 1) / 2;
    history.interval_us *= 2;
}

// Intervals without a call of the allocator keep what was last measured. Returns whether a new
// interval has begun.
static bool add_sample(int64_t now_us, bool reads_resident)
{
    while (now_us / history.interval_us >= MAX_SAMPLES) {
        halve_samples();
    }
    size_t index = now_us / history.interval_us;
    bool is_new = index >= history.n_samples;
    while (history.n_samples <= index) {
        history.samples[history.n_samples++] = (Sample){history.heap_bytes, history.resident_bytes};
    }
    history.heap_bytes = rk_heap_blocks_live_bytes();
    history.resident_bytes =
        is_new || reads_resident ? read_resident_bytes() : history.resident_bytes;
    Sample *sample = &history.samples[index];
    *sample = (Sample){larger(sample->heap_bytes, history.heap_bytes),
                       larger(sample->resident_bytes, history.resident_bytes)};
    return is_new;
}

static void write_log(int64_t now_us, bool has_ended)
{
    add_sample(now_us, true);
    history.written_us = now_us;
    history.written_bytes = larger(history.written_bytes, history.heap_bytes);
    if (rk_log_files_process() != RK_HEAP_OF_RANK && !rk_heap_growth_has_records()) {
        return;
    }
    rk_log_file_open_memory(&file);
    rk_log_file_put(&file,
                    "{\"type\":\"memory\",\"now_us\":%lld,\"has_ended\":%s,\"live_bytes\":%llu,"
                    "\"failed_bytes\":%llu,\"interval_us\":%lld",
                    (long long)now_us, has_ended ? "true" : "false",
                    (unsigned long long)history.heap_bytes,
                    (unsigned long long)history.failed_bytes, (long long)history.interval_us);
    for (int is_heap = 0; is_heap < 2; is_heap++) {
        rk_log_file_put(&file, ",\"%s\":[", is_heap ? "heap_bytes" : "resident_bytes");
        for (const Sample *at = history.samples; at < history.samples + history.n_samples; at++) {
            rk_log_file_put(&file, "%s%llu", at == history.samples ? "" : ",",
                            (unsigned long long)(is_heap ? at->heap_bytes : at->resident_bytes));
        }
        rk_log_file_put(&file, "]");
    }
    rk_log_file_put(&file, "}\n");
    rk_heap_growth_write(&file, now_us);
    rk_log_file_close(&file);
}

static int64_t elapsed_us(void)
{
    return rk_heap_time_us(CLOCK_MONOTONIC) - history.opened_us;
}

void rk_heap_history_open(void)
{
    if (rk_log_files_are_wanted() && rk_log_files_process() != RK_HEAP_OF_COMMAND) {
        rk_heap_lock(RK_LOCK_HISTORY);
        history = (History){rk_heap_time_us(CLOCK_MONOTONIC), FIRST_INTERVAL_US};
        rk_heap_is_closing = false;
        rk_heap_growth_reset();
        write_log(0, false);
        is_open = true;
        rk_heap_unlock(RK_LOCK_HISTORY);
    }
}

// Each interval also checks one shard for damage, since a rank that is killed checks nothing.
static void measure(int64_t now_us)
{
    bool is_closing = rk_heap_is_closing && !history.has_noted_closing;
    if (is_closing) {
        history.has_noted_closing = true;
        rk_heap_growth_note_closing(now_us);
    }
    if (add_sample(now_us, false)) {
        rk_heap_damage_check_shard(history.next_shard++ % RK_HEAP_SHARDS);
    }
    uint64_t news_bytes = larger(LEAST_NEWS_BYTES, history.written_bytes / NEWS_SHARE);
    int64_t news_us = (int64_t)larger(LEAST_NEWS_US, history.written_us / NEWS_SHARE);
    if (is_closing || history.heap_bytes >= history.written_bytes + news_bytes ||
        now_us >= history.written_us + news_us) {
        write_log(now_us, false);
    }
}

void rk_heap_history_count(uint32_t site, int64_t bytes, int n_blocks)
{
    RkSiteState *state = &rk_heap_site_states[site];
    int64_t live_bytes = atomic_fetch_add(&state->live_bytes, bytes) + bytes;
    state->live_blocks += n_blocks;
    if (!is_open) {
        return;
    }
    int64_t coarse_us = rk_heap_time_us(CLOCK_MONOTONIC_COARSE);
    bool has_risen = live_bytes >= RK_GROWTH_LEAST_BYTES && live_bytes > state->peak_bytes;
    bool is_due = coarse_us != measured_us || bytes >= LARGE_BYTES || bytes <= -LARGE_BYTES ||
                  rk_heap_is_closing != history.has_noted_closing;
    if (is_due) {
        rk_heap_edges_report();
    }
    if ((has_risen || is_due) && rk_heap_try_lock(RK_LOCK_HISTORY)) {
        int saved_errno = errno;
        int64_t now_us = elapsed_us();
        if (has_risen) {
            rk_heap_growth_note_peak(site, now_us);
        }
        if (is_due) {
            measured_us = coarse_us;
            measure(now_us);
        }
        errno = saved_errno;
        rk_heap_unlock(RK_LOCK_HISTORY);
    }
}

// Only the first is logged at once, since a program may try many sizes.
void rk_heap_history_note_failure(uint64_t bytes)
{
    if (is_open) {
        rk_heap_lock(RK_LOCK_HISTORY);
        bool is_first = !history.failed_bytes;
        history.failed_bytes = bytes < INT64_MAX ? bytes : INT64_MAX;
        if (is_first) {
            write_log(elapsed_us(), false);
        }
        rk_heap_unlock(RK_LOCK_HISTORY);
    }
}

void rk_heap_history_close(void)
{
    if (is_open) {
        rk_heap_lock(RK_LOCK_HISTORY);
        is_open = false;
        write_log(elapsed_us(), true);
        rk_heap_unlock(RK_LOCK_HISTORY);
    }
}
