/* interrupted_call.h: system calls that fail with EINTR after any stop, even though no signal
 * handler ran (see signal(7)), and what a tracer must do so that the program does not notice. */
#pragma once

#include "node/target/io_uring.h"

#include <poll.h>
#include <sys/time.h>
#include <time.h>

/**
 * The kernel's ERESTARTNOHAND. Given as the result of a call, at a signal-delivery-stop or a
 * PTRACE_EVENT_STOP, it makes the kernel start the call again with the same arguments, or return
 * EINTR if a signal handler runs first. Both still happen if the tracer detaches or dies.
 */
#define RK_RESULT_RESTART (-514)

#define RK_TIMEOUT_NONE (-1)
#define RK_TIMEOUT_UNKNOWN (-2)

/** How long a call waits, counted from its start. A restarted call waits all of that again. */
typedef struct {
    int64_t duration_us;    /* Or RK_TIMEOUT_NONE, or RK_TIMEOUT_UNKNOWN. */
    int64_t expired_result; /* What the call returns when the time is up. */
} RkCallTimeout;

/** What the arguments of a call with a changed timeout point to. */
typedef struct {
    struct timespec left;
    RkUringArgument uring;
    struct pollfd socket;
} RkTimeoutData;

/**
 * Changes the arguments of such a @call of @pid so that it waits for @left_us. The caller must put
 * @data at @address in the process. No call of the program's own has the new arguments.
 *
 * Returns: false if the arguments do not hold the call's timeout.
 */
bool rk_call_shorten_timeout(RkSystemCall *call, pid_t pid, int64_t left_us, RkTimeoutData *data,
                             uint64_t address);

/** Returns a call that waits for @left_us until the socket of @call is ready. @data is as above. */
RkSystemCall rk_call_poll_socket(const RkSystemCall *call, int64_t left_us, RkTimeoutData *data,
                                 uint64_t address);

/** Returns the socket option that holds the timeout of the call @number, or 0. */
int rk_call_timeout_option(long number);

/** Converts the value of that option to a duration, or RK_TIMEOUT_NONE. */
int64_t rk_socket_timeout_us(struct timeval time);

/** Tests whether a stop can make the call @number fail with EINTR. */
bool rk_call_fails_after_stop(long number);

/** Tests whether a stop would do so to @call, in which a thread of the process @pid sleeps. */
bool rk_call_would_fail(const RkSystemCall *call, pid_t pid);

/** Tests whether @call is such a call, and has the result EINTR or RK_RESULT_RESTART. */
bool rk_call_was_interrupted(const RkSystemCall *call);

/**
 * Returns the timeout of such a call of the process @pid, from its arguments, memory or socket.
 * That of a socket is unknown before Linux 5.6.
 */
RkCallTimeout rk_call_read_timeout(const RkSystemCall *call, pid_t pid);
