/* system_calls.h: the log of the rank's system calls, from which its forks repeat them.
 *
 * Only the rank acts on the world. A fork gets the result and the bytes that the rank got, so no
 * output is repeated and no file is read or written twice. Calls that change only the process
 * itself, such as mmap, are made again. The log is in a temporary file. */
#pragma once

#include "node/reverse/copy.h"

typedef struct RkSystemCalls RkSystemCalls;

/** What the stub must know about a call before it is made. */
typedef enum {
    RK_SYSTEM_CALL_PLAIN,
    RK_SYSTEM_CALL_LAYOUT, /* It may unmap or copy the code, so breakpoints must be out of that. */
    RK_SYSTEM_CALL_THREAD, /* It starts a thread. */
    RK_SYSTEM_CALL_LAST,   /* It ends or replaces the program. */
} RkSystemCallKind;

RkSystemCalls *rk_system_calls_new(void);
void rk_system_calls_free(RkSystemCalls *calls);

/** Forgets the log, which then begins with the next call of @rank. */
void rk_system_calls_restart(RkSystemCalls *calls, const RkCopy *rank);

/** Classifies the call at whose entry @copy is stopped. */
RkSystemCallKind rk_system_call_kind(const RkCopy *copy);

/** Are called at the entry and at the end of a call of the rank's. The second returns false if a
 * fork could not repeat the call. */
void rk_system_calls_begin(RkSystemCalls *calls, const RkCopy *rank);
bool rk_system_calls_record(RkSystemCalls *calls, RkCopy *rank);

/**
 * Takes @fork from the entry of a call to its end. Returns false if the rank has made another call
 * at that point, or has got another result.
 */
bool rk_system_calls_repeat(RkSystemCalls *calls, RkCopy *fork);

/** Takes @copy from the entry of a call back to before its instruction. */
void rk_system_call_cancel(RkCopy *copy);

/**
 * Tests whether any of the calls from number @first to before @end may have hidden from
 * written_pages.h that @address was written.
 */
bool rk_system_calls_may_hide_write(const RkSystemCalls *calls, uint64_t first, uint64_t end,
                                    uint64_t address);
