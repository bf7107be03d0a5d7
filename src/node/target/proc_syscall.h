/* proc_syscall.h: reads /proc/TID/syscall, which shows where a thread sleeps without waking it. */
#pragma once

#include "node/target/arch.h"

#include <sys/types.h>

/** All that the kernel shows of a thread's registers without a stop. */
typedef struct {
    RkSystemCall call; /* Without a result. Its number is -1 if the thread is in no call. */
    uint64_t sp, pc;
} RkSleepingThread;

/** Returns false if the thread @tid is running, is gone, or may not be traced. */
bool rk_sleeping_thread_read(pid_t tid, RkSleepingThread *thread);
