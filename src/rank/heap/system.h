/* system.h: memory, time and locks for code that runs inside malloc(). */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define RK_EXPORT __attribute__((visibility("default")))
#define RK_COUNT_OF(array) (sizeof(array) / sizeof *(array))

#pragma GCC visibility push(hidden)

/** Returns zeroed memory for the checker's own tables, or NULL. */
void *rk_heap_map(size_t bytes);
void rk_heap_unmap(void *memory, size_t bytes);

/** Asks the kernel whether the byte at @address can be read. */
bool rk_heap_is_readable(uintptr_t address);

int64_t rk_heap_time_us(clockid_t clock);

/** Tests @text against @patterns, which end in NULL, and in which * stands for any text. */
bool rk_heap_matches(const char *text, const char *const *patterns);

/** A thread that holds several locks has taken them in this order. */
typedef enum {
    RK_LOCK_HISTORY,
    RK_LOCK_FIRST_SHARD,
    RK_LOCK_JOURNAL = RK_LOCK_FIRST_SHARD + 64,
    RK_LOCK_REGIONS,
    RK_LOCK_SITES,
    RK_LOCK_CODES,
    RK_N_LOCKS,
} RkHeapLock;

void rk_heap_lock(RkHeapLock lock);
bool rk_heap_try_lock(RkHeapLock lock);
void rk_heap_unlock(RkHeapLock lock);

/** Tests whether this thread has a lock. A signal handler must then take none. */
bool rk_heap_holds_lock(void);

/** These bracket a walk over the loaded objects, whose lock a child of fork() would inherit. */
void rk_heap_hold_off_forks(void);
void rk_heap_allow_forks(void);

/** Between these, only the calling thread can allocate. Other libraries' handlers of fork() do. */
void rk_heap_lock_for_fork(void);
void rk_heap_unlock_after_fork(bool is_child);

#pragma GCC visibility pop
