/* tick.h: wakes every 2 ms for ever. A rank keeps in its word of a file the longest time, in
 * nanoseconds, between two ticks with a stop between them. That is an upper bound of its pause. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    int64_t time_ns;
    long sleeps; // The kernel counts a ptrace stop as one, but no wait for the processor.
} Tick;

static inline Tick read_tick(void)
{
    struct rusage usage;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    getrusage(RUSAGE_THREAD, &usage);
    return (Tick){now.tv_sec * INT64_C(1000000000) + now.tv_nsec, usage.ru_nvcsw};
}

static inline void tick(const char *path, int rank)
{
    volatile int64_t *longest_ns = mmap(NULL, (rank + 1) * sizeof *longest_ns,
                                        PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    for (Tick last = read_tick(), now; longest_ns != MAP_FAILED; last = now) {
        usleep(2000);
        now = read_tick();
        if (now.sleeps > last.sleeps + 1 && now.time_ns - last.time_ns > longest_ns[rank]) {
            longest_ns[rank] = now.time_ns - last.time_ns;
        }
    }
}
