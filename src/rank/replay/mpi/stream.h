/* stream.h: the values of one MPI call in the log. Recording and replay run the same code, in which
 * each of these functions either writes a value or reads it back. docs/reference/replay-log.md has
 * the format.
 *
 * A call is a record RK_RECORD_CALL, any callbacks, and RK_RECORD_RETURN. What does not fit into
 * one record goes on in RK_RECORD_MORE. */
#pragma once

#include "rank/replay/replay.h"

#pragma GCC visibility push(hidden)

enum {
    RK_RECORD_CALL = RK_RECORD_MPI,
    RK_RECORD_RETURN,
    RK_RECORD_CALLBACK,
    RK_RECORD_MORE,
    RK_RECORD_STOP,           /* The log ends at a call that cannot be replayed. */
    RK_RECORD_POLLS = 0x2000, /* Plus how many tests and probes have failed in a row. */
};

static inline bool rk_is_replaying(void)
{
    return rk_replay.mode == RK_REPLAY_REPLAYING;
}

/** Begins a record of @type for the function @name, which has @id. Ends the one before. */
void rk_stream_begin(uint32_t type, const char *name, uint32_t id);

/** Puts what was written into the log. */
void rk_stream_end(void);

/** Forgets what was written since the record began, which must be little. */
void rk_stream_discard(void);

/** Writes the @size bytes at @data, or overwrites them with the recorded ones. */
void rk_stream_bytes(void *data, size_t size);

/** Writes @value and returns it, or returns the recorded one. */
int64_t rk_stream_number(int64_t value);

/** The same for a count, which the log must not give as more than @limit. */
size_t rk_stream_count(size_t count, size_t limit);

/** Stops a replay at a damaged log, unless what it has just read from there @makes_sense. */
void rk_stream_require(bool makes_sense);

/** These write @value, or stop the replay unless it is the recorded one. */
void rk_stream_check(const char *argument, int64_t value);
void rk_stream_check_hash(const char *argument, uint64_t hash, int64_t n_bytes);
void rk_stream_check_text(const char *argument, const char *text, size_t length);

/** These stop the replay, because @argument differs. */
_Noreturn void rk_stream_reject_text(const char *argument, const char *actual,
                                     const char *recorded);
_Noreturn void rk_stream_reject_data(const char *argument, int64_t n_bytes);

/**
 * Gives up at the current call, which cannot be replayed. A replay stops. A recording names the
 * @limit and the function, and ends its log.
 */
void rk_stream_give_up(RkLimitKind limit);

/** The same for a call of the function @name, which has not begun. */
void rk_stream_give_up_at(const char *name, RkLimitKind limit);

/** The same for a call of another thread than the first. */
void rk_stream_give_up_in_thread(const char *name);

/** Tests whether recording has stopped. */
bool rk_stream_has_given_up(void);

/** Returns zeroed memory; or gives up and returns NULL. */
void *rk_stream_allocate(size_t count, size_t size);

/** Records that a test or probe of the function @id has failed. @hash stands for its arguments. */
void rk_stream_write_failed_poll(uint32_t id, uint64_t hash);

/** Tests whether the log has a failed poll next, and takes that. It must be one like this. */
bool rk_stream_read_failed_poll(const char *name, uint32_t id, uint64_t hash);

#pragma GCC visibility pop
