/* device_reader.h: joins what a rank's GPU does to the report on its host's threads. */
#pragma once

#include "model/report.h"
#include "runtimes/cuda_dump.h"
#include "symbols/source_text.h"

/** The rank that a dump is of. */
typedef struct {
    uint32_t rank;
    pid_t pid;       /* 0 if it is not live. */
    GArray *waiters; /* RkWaiter, of its threads. The device's are appended. */
} RkDeviceOwner;

/** Adds the stacks and the fault in @dump to @report, which has the rank's own stacks if any. */
void rk_device_read(const RkCudaDump *dump, RkDeviceOwner owner, RkSourceCache *sources,
                    RkReport *report);
