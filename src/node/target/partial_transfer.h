/* partial_transfer.h: system calls that return with a part of their work done when their thread is
 * stopped, and would otherwise have done it all: a large write, recv() with MSG_WAITALL,
 * recvmmsg(), io_getevents() and the like. The thread does the rest on a detour (detour.h). */
#pragma once

#include "node/target/arch.h"

#include <sys/types.h>

/** Tests whether @call of the process @pid is such a call. Its result is not looked at. */
bool rk_transfer_can_be_cut(const RkSystemCall *call, pid_t pid);

/** Tests whether a stopped thread may have a short count in @kernel. Reads nothing else. */
bool rk_transfer_may_be_short(const struct user_regs_struct *kernel);

/** Returns the value of RkCallOrigin.file for @call as of now, or 0 if it is no such call. */
uint64_t rk_transfer_identify_file(const RkSystemCall *call, pid_t pid);

/**
 * The same for the @call in which the thread @tid sleeps. If its descriptor has evidently been
 * replaced already, the value matches no file.
 */
uint64_t rk_transfer_sample_file(const RkSystemCall *call, pid_t tid);

/**
 * Tests whether a stopped thread is on a detour whose descriptor another thread has since closed or
 * replaced. The kernel's restart of that detour's call would use the wrong file.
 */
bool rk_transfer_has_lost_file(pid_t pid, const struct user_regs_struct *kernel);

/** What a detour leaves for the tracer to do. Without the tracer the call returns a short count. */
typedef enum {
    RK_TRANSFER_ALL,  /* Nothing: it does all the rest. */
    RK_TRANSFER_PART, /* It does a part. The tracer continues the transfer when that returns. */
    RK_TRANSFER_POLL, /* The same, but it only waits until the socket is ready. */
} RkTransferStep;

typedef struct {
    uint64_t code;        /* As for rk_detour_begin(). */
    RkCallOrigin origin;  /* What an earlier detour of the call has recorded takes its place. */
    bool is_followed;     /* The tracer can stop the thread when the detour's call returns. */
    RkTransferStep step;  /* In: that of the detour that the thread is on. Out: of the new one. */
    int64_t since_us;     /* Out: the time from which the timeout of the rest counts. */
    int64_t poll_ends_us; /* Out: when an RK_TRANSFER_POLL times out, or 0. */
} RkTransfer;

/**
 * If a stopped thread of @pid has the short count of such a call in @kernel, sends it on a detour
 * that goes on with the work and returns the sum.
 *
 * Returns: whether it has changed @kernel.
 */
bool rk_transfer_continue(pid_t pid, struct user_regs_struct *kernel, RkTransfer *transfer);
