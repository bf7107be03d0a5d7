/* core_reader.h: makes a report from a job's core files. */
#pragma once

#include "common/protocol/run_messages.h"
#include "node/stacks/sampler.h"

/**
 * Reads the cores of @request, with each one's rank taken from its environment. One that cannot be
 * opened becomes a note. Fails only if none can be.
 */
RkReport *rk_read_cores(const RkStacksRequest *request, RkStackReader *reader,
                        const RkSamplerOps *ops, GError **error);

/** @executable may be NULL. @reason says why the core was written. */
typedef void (*RkCoreVisit)(uint32_t rank, const char *path, const char *executable,
                            const RkStop *reason, void *data);

/** Visits the cores that rk_read_cores() would read, those of GPUs first. Returns the job's size,
 * or 0 on failure. */
uint32_t rk_list_cores(const RkStacksRequest *request, RkCoreVisit visit, void *data,
                       GError **error);
