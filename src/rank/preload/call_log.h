/* call_log.h: writes common/rank_interface/call_log.h. Every exported MPI function uses it. */
#pragma once

#include "common/rank_interface/call_log.h"
#include "rank/preload/abi.h"

extern __attribute__((visibility("protected"))) RkCallLog rk_call_log;

#pragma GCC visibility push(hidden)

/**
 * Declares @kept, which holds the call's arguments in the frame until rk_call_log_leave(). @name is
 * a string constant. @changes_state says that the call makes, frees or commits a handle, or starts
 * or ends MPI.
 */
#define RK_KEEP_CALL(kept, name, changes_state, ...)                                               \
    RkWord kept[] = {RK_KEPT_CALL_MARK, (RkWord)(name), __VA_ARGS__};                              \
    __asm__ volatile("" : : "m"(kept));                                                            \
    if (changes_state) {                                                                           \
        rk_call_log_begin(kept);                                                                   \
    }

/** These two take the lock. */
void rk_call_log_begin(const RkWord *kept);
void rk_call_log_end(const RkWord *kept, int result);

/** Ends the call, once the recorder has, and returns its @result. */
static inline __attribute__((always_inline)) int rk_call_log_leave(RkWord *kept, bool changes_state,
                                                                   int result)
{
    if (__builtin_expect(result != 0 || changes_state, 0)) {
        rk_call_log_end(kept, result);
    }
    // A later frame must not be found with this call in it.
    *(volatile RkWord *)&kept[RK_KEPT_MARK_WORD] = 0;
    return result;
}

/** The RK_KEEP_CALL of the call in progress that only the log sees, or NULL. */
extern _Thread_local const RkWord *rk_unrecorded_call;

#pragma GCC visibility pop
