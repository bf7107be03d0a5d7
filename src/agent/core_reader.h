/* core_reader.h: makes a report from a job's core files. */
#pragma once

#include "agent/sampler.h"

/**
 * Reads the cores of @request, with each one's rank taken from its environment. One that cannot be
 * opened becomes a note. Fails only if none can be.
 */
RkReport *rk_read_cores(const RkStacksRequest *request, RkStackReader *reader,
                        const RkSamplerOps *ops, GError **error);
