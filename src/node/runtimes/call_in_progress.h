/* call_in_progress.h: the machine frames of a thread that is inside an MPI call. */
#pragma once

#include "node/runtimes/mpi_calls.h"
#include "node/symbols/unwind.h"

#define RK_MAX_CALL_FRAMES 64

typedef struct {
    const RkSnapshot *snapshot;
    uint32_t rank;
    RkMpiCall call;
    RkMachineFrame frames[RK_MAX_CALL_FRAMES]; /* Innermost first. */
    size_t n_frames;
    size_t caller; /* The index of the frame that called MPI; at least 1. */
} RkCallInProgress;

/**
 * Unwinds the thread into @self, whose other fields must be set. Fails unless the frames surely
 * include the MPI call and its caller.
 */
bool rk_call_in_progress_unwind(RkCallInProgress *self, RkModuleCache *modules,
                                const RkThread *thread);

/** Returns the symbol of the function of @frame, or NULL. */
const char *rk_machine_frame_symbol(const RkMachineFrame *frame);

/**
 * Tests whether the frames of the call and of its caller are as they were in the pause. If so, what
 * has been read from the running process since then still belongs to that call.
 */
bool rk_call_in_progress_lasts(const RkCallInProgress *self);

/** Reads the process as it is now. */
bool rk_call_in_progress_read(const RkCallInProgress *self, uint64_t address, void *buffer,
                              size_t size);
