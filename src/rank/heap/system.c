#include "rank/heap/system.h"

#include <errno.h>
#include <sched.h>

enum {
    KERNEL_SIGNAL_SET_BYTES = 8,
    FORK_PATIENCE_US = 1000 * 1000,
};

static struct {
    pthread_mutex_t mutex;
} __attribute__((aligned(64))) locks[RK_N_LOCKS];

static _Atomic int n_walks;
static _Atomic bool is_fork_due;
static _Thread_local int n_held;
static _Thread_local bool is_forking;

// These are system calls, since MPI libraries replace mmap() with functions that allocate.
void *rk_heap_map(size_t bytes)
{
    void *memory = (void *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    return memory == MAP_FAILED ? NULL : memory;
}

void rk_heap_unmap(void *memory, size_t bytes)
{
    syscall(SYS_munmap, memory, bytes);
}

// The kernel reads the new mask before it finds that the operation is invalid.
bool rk_heap_is_readable(uintptr_t address)
{
    int saved_errno = errno;
    uintptr_t word = address & -(uintptr_t)KERNEL_SIGNAL_SET_BYTES;
    bool is_readable =
        word && (syscall(SYS_rt_sigprocmask, -1, word, NULL, KERNEL_SIGNAL_SET_BYTES) == 0 ||
                 errno != EFAULT);
    errno = saved_errno;
    return is_readable;
}

int64_t rk_heap_time_us(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool matches(const char *text, const char *pattern)
{
    for (; *pattern != '*'; pattern++, text++) {
        if (*pattern != *text || !*text) {
            return *pattern == *text;
        }
    }
    do {
        if (matches(text, pattern + 1)) {
            return true;
        }
    } while (*text++);
    return false;
}

bool rk_heap_matches(const char *text, const char *const *patterns)
{
    while (*patterns && !matches(text, *patterns)) {
        patterns++;
    }
    return *patterns != NULL;
}

void rk_heap_lock(RkHeapLock lock)
{
    n_held++;
    if (!is_forking) {
        pthread_mutex_lock(&locks[lock].mutex);
    }
}

bool rk_heap_try_lock(RkHeapLock lock)
{
    n_held++;
    bool is_taken = !is_forking && pthread_mutex_trylock(&locks[lock].mutex) == 0;
    n_held -= !is_taken;
    return is_taken;
}

void rk_heap_unlock(RkHeapLock lock)
{
    if (!is_forking) {
        pthread_mutex_unlock(&locks[lock].mutex);
    }
    n_held--;
}

bool rk_heap_holds_lock(void)
{
    return n_held > 0;
}

void rk_heap_hold_off_forks(void)
{
    for (n_walks++; is_fork_due && !is_forking; n_walks++) {
        n_walks--;
        while (is_fork_due) {
            sched_yield();
        }
    }
}

void rk_heap_allow_forks(void)
{
    n_walks--;
}

// The wait has a limit, since a walk may itself wait for a thread that is being held off.
void rk_heap_lock_for_fork(void)
{
    is_fork_due = true;
    int64_t deadline_us = rk_heap_time_us(CLOCK_MONOTONIC) + FORK_PATIENCE_US;
    while (n_walks > 0 && rk_heap_time_us(CLOCK_MONOTONIC) < deadline_us) {
        sched_yield();
    }
    for (size_t i = 0; i < RK_N_LOCKS; i++) {
        pthread_mutex_lock(&locks[i].mutex);
    }
    is_forking = true;
}

void rk_heap_unlock_after_fork(bool is_child)
{
    if (is_child) {
        n_walks = 0;
    }
    is_forking = false;
    is_fork_due = false;
    for (size_t i = RK_N_LOCKS; i-- > 0;) {
        pthread_mutex_unlock(&locks[i].mutex);
    }
}
