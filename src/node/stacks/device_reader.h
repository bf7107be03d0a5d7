/* device_reader.h: joins what a rank's GPU does to the report on its host's threads. */
#pragma once

#include "common/model/report.h"
#include "node/runtimes/device_stacks.h"
#include "node/symbols/source_text.h"

/** The rank that a device works for. */
typedef struct {
    uint32_t rank;
    pid_t pid;       /* 0 if it is not live. */
    GArray *waiters; /* RkWaiter, of its threads. The device's are appended. */
} RkDeviceOwner;

/** Takes @device into @report, which has the rank's own stacks if there are any. */
void rk_device_read(RkDeviceStacks device, RkDeviceOwner owner, RkSourceCache *sources,
                    RkReport *report);
