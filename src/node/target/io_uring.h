/* io_uring.h: what a tracer needs to know of io_uring_enter(). Older system headers lack it all. */
#pragma once

#include "node/target/arch.h"

#include <sys/types.h>

#define RK_CALL_IO_URING_ENTER 426

/** The positions of its arguments. */
enum {
    RK_URING_FD,
    RK_URING_TO_SUBMIT,
    RK_URING_MIN_COMPLETE,
    RK_URING_FLAGS,
    RK_URING_ARGUMENT,
};

/** Its flags. */
enum {
    RK_URING_GET_EVENTS = 1 << 0,
    RK_URING_EXTENDED_ARGUMENT = 1 << 3,
    RK_URING_REGISTERED_RING = 1 << 4,
    RK_URING_ABSOLUTE_TIME = 1 << 5,
    RK_URING_REGISTERED_ARGUMENT = 1 << 6,
};

/** The kernel's struct io_uring_getevents_arg. */
typedef struct {
    uint64_t signal_mask;
    uint32_t signal_mask_size, min_wait_us;
    uint64_t timespec;
} RkUringArgument;

/** Reads the extended argument of @call in @pid, or gives zeroes if it has none. May fail. */
bool rk_uring_read_argument(const RkSystemCall *call, pid_t pid, RkUringArgument *argument);

/**
 * Tests whether @call has returned although the completions that it waits for have not come. Its
 * result does not show that: it is the number of requests that were submitted. False if in doubt.
 */
bool rk_uring_was_woken_early(const RkSystemCall *call, pid_t pid);
