/* flight_recorder.h: finds PyTorch's flight recorders in a process's memory, and reads them.
 *
 * PyTorch's own way to dump one takes its lock and queries CUDA, so it can hang, and a rank that is
 * stopped or has left a core cannot run it. Reading needs nothing of the rank. The layout differs
 * between releases: a recorder is read by the known layout that all of it fits, or not at all. */
#pragma once

#include "common/model/flight_record.h"
#include "node/runtimes/cxx_objects.h"

/** Gloo and NCCL each have a recorder of their own. */
typedef struct {
    uint64_t address; /* 0 if there is none. */
    bool has_epochs;  /* It can be reset, as from PyTorch 2.10 on. */
} RkFlightRecorder;

/** Searches the variables of @backend's library, in @maps, for a recorder that is turned on. */
RkFlightRecorder rk_flight_recorder_find(RkHeap *heap, const RkMaps *maps, RkGroupBackend backend);

/** Returns a number that changes when an operation is enqueued or ends. It is cheap. */
uint64_t rk_flight_recorder_progress(RkHeap *heap, const RkFlightRecorder *recorder);

/** A Python frame in the traceback of an entry. */
typedef struct {
    uint64_t code;
    int32_t offset; /* Of its instruction, in bytes. */
    int32_t unused;
} RkFlightFrame;

typedef struct {
    /* Returns the site of the @count @frames, which run innermost first. May be NULL. */
    uint32_t (*name_site)(const RkFlightFrame *frames, size_t count, void *data);
    void *data;
    size_t kept; /* How many entries of each group are read, besides those not retired. */
    /* Tests whether @entry is to be added. May be NULL. */
    bool (*accepts)(const RkFlightEntry *entry, const void *accepts_data);
    const void *accepts_data;
} RkFlightReading;

typedef enum {
    RK_FLIGHT_WHOLE,
    RK_FLIGHT_WRAPPED, /* Older entries have been overwritten. */
    RK_FLIGHT_UNKNOWN, /* No known layout fits, or an entry was being written. */
} RkFlightResult;

/** Adds @recorder's entries to @record, unless the result is RK_FLIGHT_UNKNOWN. */
RkFlightResult rk_flight_recorder_read(const RkCxxMemory *memory, const RkFlightRecorder *recorder,
                                       const RkFlightReading *reading, RkFlightRecord *record);
