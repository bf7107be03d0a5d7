/* write_recorder.h: has the kernel record the calling thread's writes to a few bytes, with one of
 * the processor's four watchpoints. It needs no signal, and keeps no descriptor open. */
#pragma once

#include "rank/heap/sites.h"

#pragma GCC visibility push(hidden)

/** While a watchpoint is set, copying memory can be 30 times slower. So it ends by itself after
 * this much of the thread's processor time. */
#define RK_WRITE_RECORDER_LIFE_US (200 * 1000)

/** A child of fork() does not inherit it. */
typedef struct {
    void *timer, *samples; /* The kernel's buffers, or NULL. */
} RkWriteRecorder;

/** @bytes is 1, 2, 4 or 8, and divides @address. Fails where perf_event_open() is not allowed. */
bool rk_write_recorder_start(RkWriteRecorder *recorder, uintptr_t address, size_t bytes);
void rk_write_recorder_stop(RkWriteRecorder *recorder);

/** Finds the first write. @stack is valid until @recorder stops. */
bool rk_write_recorder_find(const RkWriteRecorder *recorder, RkCaller *writer, RkStackCopy *stack);

#pragma GCC visibility pop
