#include "rank/replay/mpi/windows.h"

#include "rank/replay/log_writer.h"
#include "rank/replay/mpi/comms.h"
#include "rank/replay/mpi/stream.h"

#include <sys/param.h>

enum {
    // Each byte of a window is kept twice, and compared at each call that may synchronise.
    MAX_EXPOSED_BYTES = 256 << 20,
    WORD = sizeof(uint64_t),
    COMPARED_BYTES = 512,
    ALIGNMENT = 4096,
};

/** Memory that other ranks may write. */
typedef struct Segment {
    struct Segment *next;
    RkWord window;
    unsigned char *base;
    size_t size;
    bool is_allocated;    // By MPI, or in a replay by us.
    unsigned char copy[]; // As the log has it, or in a replay as it was at the last exchange.
} Segment;

/** The gets from one rank through one window that are not complete. */
typedef struct Fetches {
    struct Fetches *next;
    RkWord window, request;
    int target;
    RkRegions regions;
} Fetches;

/** Whose value a replay takes where the program's memory differs from the log. */
typedef enum {
    TAKE_RECORDED,
    KEEP_STORED,    // What the program has changed since the last exchange.
    KEEP_ADDRESSES, // In memory that the log has not had before.
} Policy;

static Segment *segments;
static size_t n_exposed_bytes;
static Fetches *fetches;

bool rk_windows_exist(void)
{
    return segments;
}

// Programs do free a window's memory before the window.
static bool is_mapped(const Segment *segment)
{
    return rk_mpi_is_all_readable((RkWord)segment->base, segment->size);
}

static bool differs(const Segment *segment, size_t at, size_t size)
{
    return memcmp(segment->base + at, segment->copy + at, MIN(size, segment->size - at)) != 0;
}

bool rk_windows_have_changed(void)
{
    for (const Segment *segment = segments; segment; segment = segment->next) {
        if (is_mapped(segment) && differs(segment, 0, segment->size)) {
            return true;
        }
    }
    return false;
}

// The log gets the copy, since the window may change meanwhile.
static void write_run(Segment *segment, size_t start, size_t size)
{
    memcpy(segment->copy + start, segment->base + start, size);
    rk_stream_number((int64_t)size);
    rk_stream_number((int64_t)start);
    rk_stream_bytes(segment->copy + start, size);
}

static void write_changes(Segment *segment)
{
    for (size_t at = 0; at < segment->size;) {
        if (at % COMPARED_BYTES == 0 && !differs(segment, at, COMPARED_BYTES)) {
            at += COMPARED_BYTES;
            continue;
        }
        size_t start = at;
        while (at < segment->size && differs(segment, at, WORD)) {
            at += WORD;
        }
        if (at > start) {
            write_run(segment, start, MIN(at, segment->size) - start);
        } else {
            at += WORD;
        }
    }
}

static uint64_t merge(uint64_t recorded, uint64_t own, uint64_t earlier, Policy policy)
{
    bool has_addresses = rk_looks_like_address(own) && rk_looks_like_address(recorded);
    if (policy == TAKE_RECORDED || (policy == KEEP_STORED && own == earlier)) {
        return recorded;
    }
    if (has_addresses || policy == KEEP_ADDRESSES) {
        return has_addresses && rk_mpi_is_readable(own, 1) ? own : recorded;
    }
    uint64_t stored = 0;
    for (int shift = 0; shift < 64; shift += 8) {
        stored |= (own ^ earlier) >> shift & 0xff ? UINT64_C(0xff) << shift : 0;
    }
    return (own & stored) | (recorded & ~stored);
}

static void read_changes(Segment *segment, Policy policy)
{
    for (size_t size; (size = rk_stream_count(0, segment->size));) {
        size_t start = rk_stream_count(0, segment->size - size);
        for (size_t at = start; at < start + size; at += WORD) {
            size_t n = MIN(WORD, start + size - at);
            uint64_t recorded = 0, own = 0, earlier = 0;
            rk_stream_bytes(&recorded, n);
            memcpy(&own, segment->base + at, n);
            memcpy(&earlier, segment->copy + at, n);
            uint64_t merged = merge(recorded, own, earlier, policy);
            memcpy(segment->copy + at, &merged, n);
            memcpy(segment->base + at, &merged, n);
        }
    }
}

// A list of runs ends with an empty one.
static void exchange_segment(Segment *segment, Policy policy)
{
    if (rk_is_replaying()) {
        read_changes(segment, policy);
        return;
    }
    if (policy == KEEP_ADDRESSES) {
        write_run(segment, 0, segment->size);
    } else if (is_mapped(segment)) {
        write_changes(segment);
    }
    rk_stream_number(0);
}

void rk_windows_exchange(bool has_run)
{
    for (Segment *segment = segments; segment; segment = segment->next) {
        exchange_segment(segment, has_run ? KEEP_STORED : TAKE_RECORDED);
    }
}

static void add_segment(RkWord window, RkWord base, int64_t size, bool is_allocated)
{
    if (size <= 0) {
        return;
    }
    if ((n_exposed_bytes += size) > MAX_EXPOSED_BYTES ||
        !rk_stream_number(rk_mpi_is_all_readable(base, size))) {
        rk_stream_give_up(n_exposed_bytes > MAX_EXPOSED_BYTES ? RK_LIMIT_LARGE_WINDOW
                                                              : RK_LIMIT_BUFFER);
        return;
    }
    Segment *segment = rk_stream_allocate(1, sizeof *segment + size);
    if (segment) {
        *segment = (Segment){segments, window, (unsigned char *)base, size, is_allocated};
        segments = segment;
        rk_log_name_limit(RK_LIMIT_WINDOW, NULL);
        exchange_segment(segment, KEEP_ADDRESSES);
    }
}

// Removes those of @window that begin at @base, or all if that is 0.
static void remove_segments(RkWord window, RkWord base, bool only_allocated)
{
    for (Segment **link = &segments, *segment; (segment = *link);) {
        if (segment->window != window || (base && (RkWord)segment->base != base) ||
            (only_allocated && !segment->is_allocated)) {
            link = &segment->next;
            continue;
        }
        *link = segment->next;
        n_exposed_bytes -= segment->size;
        if (segment->is_allocated && rk_is_replaying()) {
            free(segment->base);
        }
        free(segment);
    }
}

static RkWord allocate(RkReplayCall *call)
{
    void **base = (void **)call->args[rk_call_find(call, "baseptr")];
    size_t size = MAX((int64_t)call->args[1], 1);
    if (rk_is_replaying() && posix_memalign(base, size < ALIGNMENT ? 64 : ALIGNMENT, size) != 0) {
        rk_stream_give_up(RK_LIMIT_CALL);
    }
    return (RkWord)*base;
}

void rk_memory_allocate(RkReplayCall *call)
{
    allocate(call);
}

void rk_memory_free(RkReplayCall *call)
{
    if (rk_is_replaying()) {
        free((void *)call->args[1]);
    }
}

void rk_windows_create(RkReplayCall *call)
{
    const RkMpiFunction *function = call->function;
    const RkCommShape *comm = rk_comm_find(rk_call_handle_at(call, function->comm));
    if (strstr(function->name, "shared") && (!comm || comm->size > 1)) {
        rk_stream_give_up(RK_LIMIT_SHARED_MEMORY);
        return;
    }
    RkWord window = rk_call_handle_at(call, function->row.created);
    if (rk_call_find(call, "baseptr")) {
        RkWord base = allocate(call);
        rk_value_give(base);
        add_segment(window, base, (int64_t)call->args[1], true);
    } else if (rk_call_find(call, "base")) {
        add_segment(window, call->args[1], (int64_t)call->args[2], false);
    }
}

void rk_windows_attach(RkReplayCall *call)
{
    add_segment(rk_call_handle_at(call, 1), call->args[2], (int64_t)call->args[3], false);
}

void rk_windows_detach(RkReplayCall *call)
{
    remove_segments(rk_call_handle_at(call, 1), call->args[2], false);
}

void rk_windows_prepare_free(RkReplayCall *call)
{
    remove_segments(rk_call_c_handle(call, 'w', call->before[1]), 0, true);
}

void rk_windows_free(RkReplayCall *call)
{
    remove_segments(rk_call_c_handle(call, 'w', call->before[1]), 0, false);
}

void rk_windows_add_fetch(RkReplayCall *call)
{
    const RkCall *row = &call->function->row;
    RkWord window = rk_call_handle_at(call, row->comm);
    int target = (int)call->args[row->peer];
    RkWord request = row->request ? rk_call_handle_at(call, row->request) : 0;
    Fetches *list = request ? NULL : fetches;
    while (list && (list->window != window || list->target != target || list->request)) {
        list = list->next;
    }
    if (!list && (list = rk_stream_allocate(1, sizeof *list))) {
        *list = (Fetches){fetches, window, request, target};
        fetches = list;
    }
    if (list) {
        rk_regions_move(&list->regions, &call->received);
    }
}

static void deliver(Fetches **link)
{
    Fetches *list = *link;
    *link = list->next;
    rk_regions_exchange(&list->regions, INT64_MAX);
    rk_regions_clear(&list->regions);
    free(list);
}

void rk_windows_complete(RkReplayCall *call)
{
    const RkCall *row = &call->function->row;
    RkWord window = rk_call_handle_at(call, row->comm);
    for (Fetches **link = &fetches; *link;) {
        if ((*link)->window == window &&
            (!row->peer || (*link)->target == (int)call->args[row->peer])) {
            deliver(link);
        } else {
            link = &(*link)->next;
        }
    }
}

void rk_windows_complete_request(RkWord request)
{
    for (Fetches **link = &fetches; *link && request;) {
        if ((*link)->request == request) {
            deliver(link);
        } else {
            link = &(*link)->next;
        }
    }
}

void rk_windows_forget_request(RkWord request)
{
    for (Fetches *list = fetches; list; list = list->next) {
        list->request = list->request == request ? 0 : list->request;
    }
}
