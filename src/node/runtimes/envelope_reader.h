/* envelope_reader.h: finds the peer, tag and communicator of an MPI call in a rank that records
 * nothing: from Open MPI's requests, or else from the caller's DWARF. It never guesses. */
#pragma once

#include "common/model/envelope.h"
#include "common/model/stack.h"
#include "node/symbols/module_cache.h"

typedef struct RkEnvelopeReader RkEnvelopeReader;

/** @modules must outlive the result. */
RkEnvelopeReader *rk_envelope_reader_new(RkModuleCache *modules);
void rk_envelope_reader_free(RkEnvelopeReader *reader);

/** Appends to @envelopes what can be read of the call, if any, that @thread with @stack is in. */
void rk_envelope_reader_read(RkEnvelopeReader *reader, const RkSnapshot *snapshot,
                             const RkThread *thread, const RkStack *stack, GArray *envelopes);
