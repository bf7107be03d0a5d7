/* torch_record.h: puts together one process's record of its groups, from torch.distributed's
 * registry, the flight recorders and gloo's connections. */
#pragma once

#include "node/runtimes/flight_recorder.h"
#include "node/runtimes/torch_world.h"

/** Where all that is in one process. */
typedef struct {
    RkTorchWorld world;
    RkFlightRecorder gloo, nccl;
} RkTorchSources;

/** Returns a number that changes when an operation begins, or a collective ends. It is cheap. */
uint64_t rk_torch_sources_progress(const RkTorchSources *sources, RkHeap *heap);

/**
 * Fills the group tables of @ledger, whose rank and size are set. Returns false if a recorder could
 * not be read.
 */
bool rk_torch_record_read(const RkTorchSources *sources, const RkCxxMemory *memory,
                          RkFlightReading how, RkRankLedger *ledger);
