/* log_reader.h: takes records from the log in a replay. All functions keep errno.
 *
 * The whole log is mapped, so a record stays valid for good. Its data are aligned to 8 and have
 * passed their checksum; still check sizes before you copy. @call is the function that the program
 * has called, for the message if the replay stops there. */
#pragma once

#include "rank/replay/replay.h"

#pragma GCC visibility push(hidden)

/** Returns the next record and leaves it there; NULL at the end of the log. Stops at damage. */
const RkLogRecord *rk_log_peek(const char *call);

/** Takes the next record, whatever its type. Stops at the end of the log. */
const RkLogRecord *rk_log_take_any(const char *call);

/** Takes the next record. Stops at the end of the log, or if that record is not of @type. */
const RkLogRecord *rk_log_take(uint32_t type, const char *call);

static inline const void *rk_log_data(const RkLogRecord *record)
{
    return record + 1;
}

/** Stops because @record, though it has its checksum, makes no sense. */
_Noreturn void rk_log_reject(const RkLogRecord *record, const char *call);

/** Set this from a constructor: returns the function that a record of MPI's stands for. */
extern const char *(*rk_log_name_mpi_record)(const RkLogRecord *record);

/** Returns the function that @record stands for. */
const char *rk_log_name_record(const RkLogRecord *record);

/** Maps the log at @path, and begins the replay. Returns false if it cannot. */
bool rk_log_open(const char *path);

#pragma GCC visibility pop
