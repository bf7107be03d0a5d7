#include "rank/replay/mpi/regions.h"

#include "rank/mpi_check/table.h"
#include "rank/replay/mpi/stream.h"

#include <sys/param.h>

enum {
    // The hash is taken in pieces of this size, wherever the data lie in memory.
    HASHED_BYTES = 16 << 10,
    // Larger messages are taken to be numbers.
    MAX_BYTES_WITH_ADDRESSES = 256 << 10,
    MIN_STRING_BYTES = 3,
    MAX_STRING_BYTES = 8192,
};

// A program that sends a struct as bytes sends its pointers too, and those differ in a replay. The
// log has them apart from the hash, and if one comes back it is changed to the replay's.
static RkTable sent_addresses;

void rk_regions_add(RkRegions *regions, RkRegion region)
{
    if (region.count <= 0 || (region.layout && !region.layout->size)) {
        return;
    }
    if (regions->count == regions->capacity) {
        size_t capacity = 4 * regions->capacity + 1;
        RkRegion *items = realloc(regions->items, capacity * sizeof *items);
        regions->items = items ? items : regions->items;
        regions->capacity = items ? capacity : regions->capacity;
    }
    if (region.layout && regions->count < regions->capacity) {
        rk_layout_hold(region.layout);
        regions->items[regions->count++] = region;
    } else {
        regions->is_broken = true;
    }
}

void rk_regions_move(RkRegions *regions, RkRegions *more)
{
    for (size_t i = 0; i < more->count; i++) {
        rk_regions_add(regions, more->items[i]);
    }
    regions->is_broken |= more->is_broken;
    rk_regions_clear(more);
}

void rk_regions_clear(RkRegions *regions)
{
    for (size_t i = 0; i < regions->count; i++) {
        rk_layout_release(regions->items[i].layout);
    }
    free(regions->items);
    *regions = (RkRegions){0};
}

static bool is_readable(const RkRegion *region, int64_t count)
{
    int64_t low, high;
    rk_layout_find_span(region->layout, count, &low, &high);
    // The gaps of a datatype need not be mapped.
    return region->layout->is_dense ? rk_mpi_is_all_readable(region->address + low, high - low)
                                    : rk_mpi_is_all_readable(region->address + low, 1) &&
                                          rk_mpi_is_all_readable(region->address + high - 1, 1);
}

// A replay has a region from the program's arguments and the log's word on datatypes and
// communicators, and either may be wrong. It looks only at the ends, which costs little.
static void stop_replay_unless_mapped(const RkRegion *region, int64_t count)
{
    int64_t low, high;
    if (!rk_is_replaying()) {
        return;
    }
    if (rk_layout_fits(region->layout, count)) {
        rk_layout_find_span(region->layout, count, &low, &high);
        if (rk_mpi_is_readable(region->address + low, high - low)) {
            return;
        }
    }
    rk_stream_give_up(RK_LIMIT_BUFFER);
}

static bool may_hold_addresses(const RkRegion *region, int64_t n_bytes)
{
    return region->layout->may_hold_addresses && region->layout->is_dense &&
           n_bytes <= MAX_BYTES_WITH_ADDRESSES;
}

typedef struct {
    RkWalk walk;
    uint64_t hash;
    size_t n_gathered;
    unsigned char *gathered;
} Hasher;

static void hash_bytes(RkWalk *walk, RkWord address, size_t size)
{
    Hasher *hasher = (Hasher *)walk;
    while (size > 0) {
        size_t piece = MIN(size, HASHED_BYTES - hasher->n_gathered);
        const void *data = (const void *)address;
        if (piece < HASHED_BYTES) {
            data = hasher->gathered;
            memcpy(hasher->gathered + hasher->n_gathered, (const void *)address, piece);
        }
        if ((hasher->n_gathered += piece) == HASHED_BYTES) {
            hasher->hash = rk_log_hash(hasher->hash, data, HASHED_BYTES);
            hasher->n_gathered = 0;
        }
        address += piece;
        size -= piece;
    }
}

static uint64_t word_at(RkWord address)
{
    uint64_t word;
    memcpy(&word, (const void *)address, sizeof word);
    return word;
}

// Returns the offset of the next word from @at on that looks like an address, or @size.
static size_t find_address(RkWord start, size_t size, size_t at)
{
    while (at + sizeof(uint64_t) <= size && !rk_looks_like_address(word_at(start + at))) {
        at += sizeof(uint64_t);
    }
    return at + sizeof(uint64_t) <= size ? at : size;
}

// Returns how many words were left out. In their place the hash gets their offset.
static size_t hash_without_addresses(Hasher *hasher, RkWord start, size_t size)
{
    size_t n_addresses = 0, done = 0;
    for (size_t at; (at = find_address(start, size, done)) < size; n_addresses++) {
        uint64_t mark = ~at;
        hash_bytes(&hasher->walk, start + done, at - done);
        hash_bytes(&hasher->walk, (RkWord)&mark, sizeof mark);
        done = at + sizeof(uint64_t);
    }
    hash_bytes(&hasher->walk, start + done, size - done);
    return n_addresses;
}

// Returns false if a word differs that is no address after all. They are paired only if the rest of
// the data @is_same.
static bool exchange_addresses(RkWord start, size_t size, size_t n_addresses, bool is_same)
{
    n_addresses = rk_stream_count(n_addresses, MAX_BYTES_WITH_ADDRESSES);
    for (size_t i = 0, at = 0; i < n_addresses; i++, at += sizeof(uint64_t)) {
        at = is_same ? find_address(start, size, at) : size;
        uint64_t word = at < size ? word_at(start + at) : 0, recorded = word;
        rk_stream_bytes(&recorded, sizeof recorded);
        is_same &=
            recorded == word || rk_mpi_is_readable(word, 1) || rk_mpi_is_readable(word - 1, 1);
        if (is_same && rk_is_replaying()) {
            rk_table_set(&sent_addresses, recorded, recorded == word ? NULL : (void *)word);
        }
    }
    return is_same;
}

static bool is_text(unsigned char letter)
{
    return (letter >= ' ' && letter <= '~') || letter == '\t' || letter == '\n' || letter == '\r';
}

// Programs send a whole array for the string in it, and the rest was never set. Tests whether both
// runs have sent the same string, and one of them something behind it that is no text.
static bool exchange_string(const unsigned char *data, size_t size)
{
    size_t length = 0;
    while (length < size && (is_text(data[length]) || data[length] > 0x7f)) {
        length++;
    }
    bool is_string = length >= MIN_STRING_BYTES && length < size && is_text(*data) && !data[length];
    bool has_litter = false;
    for (size_t i = length; is_string && i < size && !has_litter; i++) {
        has_litter = data[i] && !is_text(data[i]);
    }
    int64_t hash = is_string ? rk_log_checksum(0, data, length) | 1 : 0;
    bool is_same = rk_stream_number(hash) == hash && is_string;
    return (rk_stream_number(has_litter) || has_litter) && is_same;
}

// Memory that cannot be read is left for MPI to fault on, or to refuse.
static bool check_region(const RkRegion *region)
{
    static unsigned char gathered[HASHED_BYTES];
    int64_t size = (int64_t)((uint64_t)region->count * region->layout->size);
    if (!rk_stream_number(rk_is_replaying() || is_readable(region, region->count))) {
        return false;
    }
    stop_replay_unless_mapped(region, region->count);
    Hasher hasher = {{hash_bytes, INT64_MAX, true}, .gathered = gathered};
    RkWord start = region->address + region->layout->low;
    size_t n_addresses = 0;
    if (may_hold_addresses(region, size)) {
        n_addresses = hash_without_addresses(&hasher, start, size);
    } else {
        rk_layout_walk(region->layout, region->address, region->count, &hasher.walk);
    }
    uint64_t hash = rk_log_hash(hasher.hash, gathered, hasher.n_gathered), recorded = hash;
    rk_stream_bytes(&recorded, sizeof recorded);
    bool is_same = exchange_addresses(start, size, n_addresses, recorded == hash);
    if (region->layout->may_be_text && size <= MAX_STRING_BYTES) {
        is_same |= exchange_string((const unsigned char *)start, size);
    }
    if (!is_same && rk_is_replaying() && !rk_replay.ignores_sent_data) {
        rk_stream_reject_data(region->argument, size);
    }
    return true;
}

void rk_regions_check(RkRegions *regions)
{
    for (size_t i = 0; i < regions->count && !rk_stream_has_given_up(); i++) {
        regions->is_broken |= !check_region(&regions->items[i]);
    }
}

static void exchange_bytes(RkWalk *walk, RkWord address, size_t size)
{
    (void)walk;
    rk_stream_bytes((void *)address, size);
}

static void restore_addresses(RkWord start, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word = word_at(start + at);
        void *own = rk_looks_like_address(word) ? rk_table_get(&sent_addresses, word) : NULL;
        if (own) {
            memcpy((void *)(start + at), &own, sizeof own);
        }
    }
}

void rk_regions_exchange(const RkRegions *regions, int64_t n_bytes)
{
    RkWalk walk = {exchange_bytes, n_bytes};
    if (regions->is_broken && n_bytes > 0) {
        rk_stream_give_up(RK_LIMIT_BUFFER);
    }
    for (size_t i = 0; i < regions->count && walk.n_left > 0 && !rk_stream_has_given_up(); i++) {
        const RkRegion *region = &regions->items[i];
        int64_t before = walk.n_left;
        // A receive may name more room than there is, if the message is sure to be short.
        int64_t count = MIN(region->count, (before - 1) / region->layout->size + 1);
        if (!rk_is_replaying() && !is_readable(region, count)) {
            rk_stream_give_up(RK_LIMIT_BUFFER);
            return;
        }
        stop_replay_unless_mapped(region, count);
        rk_layout_walk(region->layout, region->address, count, &walk);
        if (sent_addresses.count && may_hold_addresses(region, before - walk.n_left)) {
            restore_addresses(region->address + region->layout->low, before - walk.n_left);
        }
    }
}
