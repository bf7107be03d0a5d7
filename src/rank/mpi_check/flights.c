#include "rank/mpi_check/flights.h"

#include "rank/mpi_check/memory.h"
#include "rank/mpi_check/overlap.h"
#include "rank/mpi_check/sites.h"

#include <string.h>

enum {
    MAX_COMPARED = 256, // Of the latest in each list.
    MAX_TRANSFERS = 256,
    // How much of a receive's buffer is watched.
    SHORT_GLIMPSE_BYTES = 256,
    LONG_GLIMPSE_BYTES = 1 << 20,
    MAX_WATCHED_BYTES = 8 << 20, // Beyond so many in flight, each glimpse is short.
};

struct RkFlight {
    RkFlight *older, *newer;
    uintptr_t low, high;
    RkBuffer buffer;
    uint32_t site;
    RkMemoryKind memory; // Unknown if the contents are not watched.
    uint64_t sum;
    const RkComm *window;
    int target;
    size_t n_watched;
    struct {
        uint8_t value, n_changes;
    } watched[]; // The first bytes of a receive.
};

// Each list is a ring through its head.
static RkFlight of_requests = {&of_requests, &of_requests};
static RkFlight of_transfers = {&of_transfers, &of_transfers};
static size_t n_transfers, n_watched_bytes;

// Four sums, so that the multiplications overlap.
static uint64_t add_bytes(uint64_t sum, uintptr_t address, size_t bytes)
{
    uint64_t sums[4] = {sum, 1, 2, 3}, words[4];
    for (; bytes >= sizeof words; address += sizeof words, bytes -= sizeof words) {
        memcpy(words, (const void *)address, sizeof words);
        for (int i = 0; i < 4; i++) {
            sums[i] = rk_mix(sums[i], words[i]);
        }
    }
    memcpy(memset(words, 0, sizeof words), (const void *)address, bytes);
    for (int i = 0; i < 4; i++) {
        sum = rk_mix(rk_mix(sum, sums[i]), words[i]);
    }
    return sum;
}

static uint64_t sum_contents(const RkFlight *flight)
{
    const RkBuffer *buffer = &flight->buffer;
    if (rk_buffer_is_dense(buffer)) {
        return add_bytes(0, flight->low, flight->high - flight->low);
    }
    uint64_t sum = 0;
    for (int64_t item = 0; item < buffer->count; item++) {
        for (size_t i = 0; i < buffer->type->n_blocks; i++) {
            RkSpan block = buffer->type->blocks[i];
            sum = add_bytes(sum, buffer->address + item * buffer->type->extent + block.low,
                            block.high - block.low);
        }
    }
    return sum;
}

static bool check_list(RkMpiCall *call, const RkBuffer *buffer, RkSpan span, RkFlight *head)
{
    uintptr_t low = buffer->address + span.low, high = buffer->address + span.high;
    int n_compared = 0;
    for (RkFlight *flight = head->older; flight != head && n_compared++ < MAX_COMPARED;
         flight = flight->older) {
        if (low < flight->high && flight->low < high &&
            (buffer->is_written || flight->buffer.is_written) &&
            rk_buffers_overlap(buffer, &flight->buffer)) {
            flight->memory = RK_MEMORY_UNKNOWN; // One finding is enough.
            rk_report(call, buffer->parameter,
                      (RkTraceMistake){RK_PROBLEM_OVERLAPS_REQUEST, .other_site = flight->site});
            return true;
        }
    }
    return false;
}

bool rk_flights_check(RkMpiCall *call, const RkBuffer *buffer)
{
    RkSpan span;
    return rk_buffer_find_span(buffer, &span) && (check_list(call, buffer, span, &of_requests) ||
                                                  check_list(call, buffer, span, &of_transfers));
}

// The 1st, 2nd, 4th, 8th and so on of a site's receives get a long glimpse, whose cost so fades.
static int64_t choose_glimpse_bytes(RkMpiCall *call)
{
    static uint64_t counts[RK_N_SITES];
    uint64_t count = ++counts[rk_site_of(call)];
    return count & (count - 1) || n_watched_bytes > MAX_WATCHED_BYTES ? SHORT_GLIMPSE_BYTES
                                                                      : LONG_GLIMPSE_BYTES;
}

void rk_flights_glimpse(RkMpiCall *call, const RkBuffer *buffer)
{
    RkSpan span;
    call->n_glimpsed = 0;
    if (buffer->is_written && rk_buffer_find_span(buffer, &span) && rk_buffer_is_dense(buffer) &&
        rk_memory_find_kind(buffer->address + span.low, buffer->address + span.high)) {
        int64_t most = choose_glimpse_bytes(call);
        int64_t bytes = span.high - span.low < most ? span.high - span.low : most;
        free(call->glimpse);
        if ((call->glimpse = malloc(bytes))) {
            call->n_glimpsed = bytes;
            memcpy(call->glimpse, (const void *)(buffer->address + span.low), bytes);
        }
    }
}

// The bytes are copied first, since a network may be storing them. Returns whether one has changed
// twice.
static bool count_changes(RkFlight *flight)
{
    uint8_t now[SHORT_GLIMPSE_BYTES], n_twice = 0;
    for (size_t at = 0; at < flight->n_watched; at += sizeof now) {
        size_t bytes = flight->n_watched - at < sizeof now ? flight->n_watched - at : sizeof now;
        __auto_type watched = flight->watched + at;
        memcpy(now, (const void *)(flight->low + at), bytes);
        __asm__ volatile("" ::: "memory");
        for (size_t i = 0; i < bytes; i++) {
            watched[i].n_changes += watched[i].value != now[i];
            watched[i].value = now[i];
            n_twice |= watched[i].n_changes >> 1;
        }
    }
    return n_twice;
}

static bool is_still_there(const RkFlight *flight)
{
    return rk_memory_find_kind(flight->low, flight->high) == flight->memory;
}

void rk_flight_look(RkFlight *flight)
{
    if (flight && flight->n_watched && flight->memory && is_still_there(flight)) {
        count_changes(flight);
    }
}

static RkFlight *begin(RkMpiCall *call, const RkBuffer *buffer, RkFlight *head)
{
    RkSpan span;
    RkFlight *flight = rk_buffer_find_span(buffer, &span) && buffer->type->n_blocks
                           ? malloc(sizeof *flight + call->n_glimpsed * sizeof *flight->watched)
                           : NULL;
    if (!flight) {
        return NULL;
    }
    *flight = (RkFlight){
        head->older,     head, buffer->address + span.low, buffer->address + span.high, *buffer,
        rk_site_of(call)};
    flight->older->newer = flight;
    head->older = flight;
    rk_shared_hold(buffer->type);
    flight->memory =
        buffer->is_overlapped ? RK_MEMORY_UNKNOWN : rk_memory_find_kind(flight->low, flight->high);
    if (flight->memory && !buffer->is_written) {
        flight->sum = sum_contents(flight);
    } else if (flight->memory) {
        flight->n_watched = call->n_glimpsed;
        n_watched_bytes += flight->n_watched;
        for (size_t i = 0; i < flight->n_watched; i++) {
            flight->watched[i].value = call->glimpse[i];
            flight->watched[i].n_changes = 0;
        }
        count_changes(flight);
    }
    return flight;
}

RkFlight *rk_flight_begin(RkMpiCall *call, const RkBuffer *buffer)
{
    return begin(call, buffer, &of_requests);
}

static void check_contents(RkMpiCall *call, RkFlight *flight)
{
    RkTraceMistake mistake = {RK_PROBLEM_FREED_IN_FLIGHT, flight->site};
    bool is_there = is_still_there(flight);
    if (is_there &&
        (flight->buffer.is_written ? count_changes(flight) : sum_contents(flight) != flight->sum)) {
        mistake.problem = RK_PROBLEM_WRITTEN_IN_FLIGHT;
    } else if (is_there || flight->memory != RK_MEMORY_HEAP) {
        return;
    }
    mistake.other_site = rk_site_of(call);
    rk_report(call, flight->buffer.parameter, mistake);
}

void rk_flight_end(RkMpiCall *call, RkFlight *flight)
{
    if (!flight) {
        return;
    }
    if (call && flight->memory) {
        check_contents(call, flight);
    }
    flight->older->newer = flight->newer;
    flight->newer->older = flight->older;
    n_watched_bytes -= flight->n_watched;
    n_transfers -= flight->window != NULL;
    rk_shared_release(flight->buffer.type);
    free(flight);
}

void rk_flights_begin_transfer(RkMpiCall *call, const RkBuffer *buffer, int target)
{
    RkFlight *flight = n_transfers < MAX_TRANSFERS ? begin(call, buffer, &of_transfers) : NULL;
    if (flight) {
        flight->window = call->comm;
        flight->target = target;
        n_transfers++;
    }
}

void rk_flights_end_transfers(RkMpiCall *call, int target)
{
    for (RkFlight *flight = of_transfers.older, *older; flight != &of_transfers; flight = older) {
        older = flight->older;
        if (flight->window == call->comm && (target == RK_TRACE_ANY || target == flight->target)) {
            rk_flight_end(call, flight);
        }
    }
}
