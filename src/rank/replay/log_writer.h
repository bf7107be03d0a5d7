/* log_writer.h: appends records to the log of a recorded rank. All functions keep errno.
 *
 * When the log is at its limit or the disk is full, the mode becomes RK_REPLAY_OFF for good. */
#pragma once

#include "rank/replay/replay.h"

#pragma GCC visibility push(hidden)

/**
 * Returns room for @size bytes of a record's data in the mapped log, aligned to 8; or NULL if
 * recording has stopped. The room is valid until the next call of any function here. Room that is
 * not committed is simply used again.
 */
void *rk_log_reserve(size_t size);

/** Makes the first @size bytes of that room a record. It is then safe even from SIGKILL. */
void rk_log_commit(uint32_t type, size_t size);

/** If the last record has the type @from, gives it the type @to, in a way that is safe from
 * SIGKILL. Returns false if it has not. */
bool rk_log_retype_last(uint32_t from, uint32_t to);

/** Appends a record whose data are @head and then @body. Either may be empty. */
void rk_log_append(uint32_t type, const void *head, size_t head_size, const void *body,
                   size_t body_size);

/**
 * Has `rankle record` tell the user of something that cannot be replayed. Repeats are dropped. Any
 * thread may call it, in any mode. It adds no record, and does not disturb reserved room.
 */
void rk_log_name_limit(RkLimitKind kind, const char *name);

/** Creates the log in @folder, never over another, and begins recording if it can. */
void rk_log_create(const char *folder, uint64_t max_size);

/** Leaves the log alone from now on, as a child of the rank must. */
void rk_log_abandon(void);

/** Notes why the log ends, and stops recording. */
void rk_log_finish(RkLogEnd end);

#pragma GCC visibility pop
