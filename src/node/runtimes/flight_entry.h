/* flight_entry.h: the layouts that an entry of PyTorch's flight recorder has had, and reading one.
 * They follow c10d::FlightRecorder::Entry, which was NCCLTraceBuffer::Entry before 2.6. */
#pragma once

#include "common/model/flight_record.h"
#include "node/runtimes/cxx_objects.h"

/** Offsets in bytes. That of a member which a release lacks is 0. */
typedef struct {
    uint32_t bytes, string_bytes, dimension_bytes;
    uint32_t epoch, pg_id, pg_name, collective_seq_id, profiling_name, traceback;
    uint32_t time_created, timeout, is_p2p, time_completed;
    uint32_t input_dimensions, input_dtypes, output_dimensions, output_dtypes, sizes;
    uint32_t thread_name, retired;
} RkFlightLayout;

/** Fills in the @index-th of the known layouts. Returns false if there are no more. */
bool rk_flight_layout_get(size_t index, RkFlightLayout *layout);

enum {
    RK_FLIGHT_NAME_BYTES = 128,
};

/** An entry with all that it points to. */
typedef struct {
    RkFlightEntry entry;
    uint64_t traceback; /* Its torch::CapturedTraceback. */
    char pg_name[RK_FLIGHT_NAME_BYTES], pg_description[RK_FLIGHT_NAME_BYTES];
    char profiling_name[RK_FLIGHT_NAME_BYTES], thread_name[RK_FLIGHT_NAME_BYTES];
    GArray *numbers; /* int64_t, for the shapes. */
} RkFlightCopy;

/** Returns the entry at @address; or NULL unless every member is as @layout needs it to be. */
RkFlightCopy *rk_flight_entry_read(const RkCxxMemory *memory, const RkFlightLayout *layout,
                                   uint64_t address);
void rk_flight_copy_free(RkFlightCopy *copy);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFlightCopy, rk_flight_copy_free)
