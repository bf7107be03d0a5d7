/* torch_groups.h: follows the process groups of this node's PyTorch processes, by reading their
 * memory. Nothing runs in them for it, and they are not stopped. */
#pragma once

#include "node/runtimes/flight_recorder.h"
#include "node/runtimes/python_finder.h"

typedef struct RkTorchReader RkTorchReader;

/** It borrows both. */
RkTorchReader *rk_torch_reader_new(RkModuleCache *modules, RkPythonFinder *python);
void rk_torch_reader_free(RkTorchReader *reader);

/** Tests whether the process of @snapshot has loaded PyTorch. */
bool rk_snapshot_has_torch(const RkSnapshot *snapshot);

/** Sets the @rank and @size that @pid has in its default group. Fails if it has had none. */
bool rk_torch_reader_identify(RkTorchReader *reader, pid_t pid, uint32_t *rank, uint32_t *size);

/**
 * Returns a ledger of @pid for a round, or NULL if it has had no default group. It is whole, and
 * has the groups and their pending operations, if nothing has changed since the last look or if
 * @wants_whole. Otherwise it has only the progress. It is cheap then, as it is for other programs.
 */
RkRankLedger *rk_torch_reader_poll(RkTorchReader *reader, pid_t pid, bool wants_whole);

/** Looks at the process of @snapshot, before it is paused. */
void rk_torch_reader_prepare(RkTorchReader *reader, const RkSnapshot *snapshot);

/** Returns the site of a traceback's @count @frames, after adding it to the table @sites. */
typedef uint32_t (*RkNameSite)(RkHeap *heap, const RkFlightFrame *frames, size_t count,
                               GArray *sites, void *data);

/**
 * Returns the whole record of the process of @snapshot, which is @rank of its job; or NULL if it
 * has no groups, or another rank in them. The record is whole if nothing has changed since the last
 * look. With @is_ending, it is kept, and from then on only rk_torch_reader_last_record() gives it.
 */
RkRankLedger *rk_torch_reader_read(RkTorchReader *reader, const RkSnapshot *snapshot, uint32_t rank,
                                   bool is_ending, RkNameSite name_site, void *data);

/** Tests whether an earlier look has found torch.distributed in @pid. */
bool rk_torch_reader_has_seen(const RkTorchReader *reader, pid_t pid);

/** Returns the record that @pid had when it ended, or NULL. */
RkRankLedger *rk_torch_reader_last_record(RkTorchReader *reader, pid_t pid);

/** Tells the reader that the job's clock was between @earliest_us and @latest_us when this host's
 * wall clock showed @own_us. */
void rk_torch_reader_note_clock(RkTorchReader *reader, int64_t own_us, int64_t earliest_us,
                                int64_t latest_us);
