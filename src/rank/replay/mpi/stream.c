#include "rank/replay/mpi/stream.h"

#include "rank/replay/divergence.h"
#include "rank/replay/log_reader.h"
#include "rank/replay/log_writer.h"
#include "rank/replay/mpi/function.h"

#include <stdio.h>

enum {
    GATHERED_BYTES = 16 << 10,
    // A piece is still in the cache when its checksum is taken.
    PIECE_BYTES = 128 << 10,
    MAX_TEXT_BYTES = 255,
    MAX_POLLS = 1 << 30,
};

/** The data of RK_RECORD_POLLS. Every record of MPI's begins with a function's id. */
typedef struct {
    uint32_t id, zero;
    uint64_t filter; // A Bloom filter of the polls since the last record of another type.
} Polls;

static const char *current_name = "MPI";
static uint32_t current_id;
static const char *call_of_other_thread;

static struct {
    uint32_t type; // 0 if no record is open.
    size_t size;
    unsigned char data[GATHERED_BYTES];
    uint32_t n_polls;
    uint64_t poll_filter;
} writer;

static struct {
    const RkLogRecord *record;
    const unsigned char *at, *end;
    uint32_t n_polls; // Taken from the next record.
} reader;

static uint32_t id_of(const RkLogRecord *record)
{
    uint32_t id = 0;
    memcpy(&id, rk_log_data(record), record->size < sizeof id ? 0 : sizeof id);
    return id;
}

static const char *name_record(const RkLogRecord *record)
{
    return rk_mpi_function_name(id_of(record));
}

__attribute__((constructor)) static void offer_names(void)
{
    rk_log_name_mpi_record = name_record;
}

static _Noreturn void reject_other_call(const RkLogRecord *record)
{
    rk_diverge(
        (RkDivergenceFacts){RK_DIVERGED_CALL, current_name, .recorded_text = name_record(record)});
}

static void take_record(uint32_t type)
{
    const RkLogRecord *next = rk_log_peek(current_name);
    if (next && next->type == RK_RECORD_STOP && next->size > 2 * sizeof(uint32_t)) {
        const uint32_t *words = rk_log_data(next);
        static char name[RK_MPI_NAME_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)(next->size - 2 * sizeof *words),
                 (const char *)&words[2]);
        rk_diverge_uncovered(name, words[1]);
    }
    if (next && next->type >= RK_RECORD_MPI && id_of(next) != current_id) {
        reject_other_call(next);
    }
    reader.record = rk_log_take(type, current_name);
    reader.at = (const unsigned char *)rk_log_data(reader.record) + sizeof current_id;
    reader.end = (const unsigned char *)rk_log_data(reader.record) + reader.record->size;
}

static void open_record(uint32_t type)
{
    writer.type = type;
    memcpy(writer.data, &current_id, sizeof current_id);
    writer.size = sizeof current_id;
}

static void close_record(const void *rest, size_t size)
{
    rk_log_append(writer.type, writer.data, writer.size, rest, size);
    writer.type = 0;
}

static void stop_recording(RkLimitKind limit, const char *name)
{
    if (rk_replay.mode == RK_REPLAY_RECORDING) {
        uint32_t head[] = {rk_mpi_function_id(name), limit};
        rk_log_append(RK_RECORD_STOP, head, sizeof head, name, strlen(name));
        rk_log_finish(RK_LOG_UNCOVERED);
    }
}

void rk_stream_give_up_at(const char *name, RkLimitKind limit)
{
    if (rk_is_replaying()) {
        rk_diverge_uncovered(name, limit);
    }
    rk_log_name_limit(limit, name);
    stop_recording(limit, name);
}

void rk_stream_give_up(RkLimitKind limit)
{
    rk_stream_give_up_at(current_name, limit);
}

// The first thread ends the log, since it may be writing now.
void rk_stream_give_up_in_thread(const char *name)
{
    if (rk_is_replaying()) {
        rk_diverge_uncovered(name, RK_LIMIT_THREAD_CALL);
    }
    const char *none = NULL;
    if (__atomic_compare_exchange_n(&call_of_other_thread, &none, name, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED)) {
        rk_log_name_limit(RK_LIMIT_THREAD_CALL, name);
    }
}

bool rk_stream_has_given_up(void)
{
    const char *other = __atomic_load_n(&call_of_other_thread, __ATOMIC_ACQUIRE);
    if (other) {
        stop_recording(RK_LIMIT_THREAD_CALL, other);
    }
    return rk_replay.mode == RK_REPLAY_OFF;
}

void *rk_stream_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        rk_stream_give_up(RK_LIMIT_CALL);
    }
    return memory;
}

void rk_stream_begin(uint32_t type, const char *name, uint32_t id)
{
    rk_stream_end();
    current_name = name;
    current_id = id;
    if (rk_is_replaying()) {
        take_record(type);
    } else {
        open_record(type);
    }
}

void rk_stream_end(void)
{
    if (writer.type == RK_RECORD_MORE && writer.size == sizeof current_id) {
        rk_stream_discard();
    } else if (writer.type) {
        close_record(NULL, 0);
    }
}

void rk_stream_discard(void)
{
    writer.type = 0;
}

static void write_bytes(const unsigned char *data, size_t size)
{
    while (size > sizeof writer.data - writer.size && rk_replay.mode != RK_REPLAY_OFF) {
        size_t piece = size < PIECE_BYTES ? size : PIECE_BYTES;
        close_record(data, piece);
        open_record(RK_RECORD_MORE);
        data += piece;
        size -= piece;
    }
    if (rk_replay.mode != RK_REPLAY_OFF) {
        memcpy(writer.data + writer.size, data, size);
        writer.size += size;
    }
}

static void read_bytes(unsigned char *data, size_t size)
{
    while (size > 0) {
        if (reader.at >= reader.end) {
            take_record(RK_RECORD_MORE);
            continue;
        }
        size_t left = reader.end - reader.at, piece = size < left ? size : left;
        memcpy(data, reader.at, piece);
        reader.at += piece;
        data += piece;
        size -= piece;
    }
}

void rk_stream_bytes(void *data, size_t size)
{
    if (rk_is_replaying()) {
        read_bytes(data, size);
    } else {
        write_bytes(data, size);
    }
}

// The sign goes into the lowest bit, and the result is written as LEB128.
int64_t rk_stream_number(int64_t value)
{
    unsigned char bytes[10];
    uint64_t bits = 0;
    size_t n = 0;
    if (rk_is_replaying()) {
        do {
            read_bytes(&bytes[n], 1);
            bits |= (uint64_t)(bytes[n] & 0x7f) << 7 * n;
        } while (bytes[n++] & 0x80 && n < sizeof bytes);
        return (int64_t)(bits >> 1 ^ -(bits & 1));
    }
    for (bits = (uint64_t)value << 1 ^ (uint64_t)(value >> 63); bits >= 0x80; bits >>= 7) {
        bytes[n++] = bits | 0x80;
    }
    bytes[n++] = bits;
    write_bytes(bytes, n);
    return value;
}

void rk_stream_require(bool makes_sense)
{
    if (!makes_sense && rk_is_replaying()) {
        rk_log_reject(reader.record, current_name);
    }
}

size_t rk_stream_count(size_t count, size_t limit)
{
    count = rk_stream_number((int64_t)count);
    rk_stream_require(count <= limit);
    return count;
}

void rk_stream_check(const char *argument, int64_t value)
{
    rk_diverge_unless_equal(current_name, argument, value, rk_stream_number(value));
}

_Noreturn void rk_stream_reject_data(const char *argument, int64_t n_bytes)
{
    rk_diverge((RkDivergenceFacts){RK_DIVERGED_DATA, current_name, argument, n_bytes});
}

_Noreturn void rk_stream_reject_text(const char *argument, const char *actual, const char *recorded)
{
    rk_diverge((RkDivergenceFacts){RK_DIVERGED_TEXT, current_name, argument, .actual_text = actual,
                                   .recorded_text = recorded});
}

void rk_stream_check_hash(const char *argument, uint64_t hash, int64_t n_bytes)
{
    uint64_t recorded = hash;
    rk_stream_bytes(&recorded, sizeof recorded);
    if (recorded != hash) {
        rk_stream_reject_data(argument, n_bytes);
    }
}

void rk_stream_check_text(const char *argument, const char *text, size_t length)
{
    char actual[MAX_TEXT_BYTES + 1], recorded[MAX_TEXT_BYTES + 1];
    snprintf(actual, sizeof actual, "%.*s", (int)length, text);
    memcpy(recorded, actual, strlen(actual));
    size_t n_bytes = rk_stream_count(strlen(actual), MAX_TEXT_BYTES);
    rk_stream_bytes(recorded, n_bytes);
    recorded[n_bytes] = '\0';
    if (strcmp(actual, recorded) != 0) {
        rk_stream_reject_text(argument, actual, recorded);
    }
}

static uint64_t filter_of(uint32_t id, uint64_t hash)
{
    hash = rk_log_mix(rk_log_mix(hash, id), 0);
    return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63) |
           UINT64_C(1) << (hash >> 46 & 63);
}

// The count is in the record's type, which one store changes, so a rank may be killed at any time.
// A poll unlike those before it begins a new record.
void rk_stream_write_failed_poll(uint32_t id, uint64_t hash)
{
    uint32_t type = RK_RECORD_POLLS + writer.n_polls;
    uint64_t filter = filter_of(id, hash);
    bool is_known = (writer.poll_filter & filter) == filter && writer.n_polls < MAX_POLLS;
    bool follows_poll = writer.n_polls && rk_log_retype_last(type, type + is_known);
    if (follows_poll && is_known) {
        writer.n_polls++;
        return;
    }
    writer.poll_filter = filter | (follows_poll ? writer.poll_filter : 0);
    writer.n_polls = 1;
    rk_log_append(RK_RECORD_POLLS + 1, &(Polls){id, 0, writer.poll_filter}, sizeof(Polls), NULL, 0);
}

bool rk_stream_read_failed_poll(const char *name, uint32_t id, uint64_t hash)
{
    const RkLogRecord *record = rk_log_peek(name);
    if (!record || record->type <= RK_RECORD_POLLS || record->size != sizeof(Polls)) {
        return false;
    }
    current_name = name;
    const Polls *polls = rk_log_data(record);
    uint64_t filter = filter_of(id, hash);
    if ((polls->filter & filter) != filter && polls->id != id) {
        reject_other_call(record);
    } else if ((polls->filter & filter) != filter) {
        rk_stream_reject_data("arguments", 0);
    }
    if (++reader.n_polls == record->type - RK_RECORD_POLLS) {
        reader.n_polls = 0;
        rk_log_take_any(name);
    } else {
        rk_replay.n_taken++;
    }
    return true;
}
