#include "rank/mpi_check/trace.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    PATIENCE_MS = 30000, // For a front end that has been killed or suspended.
};

static struct {
    const char *path; // NULL once the trace has failed. The front end sees that its end is missing.
    char *segment;
    size_t used;
    unsigned n_segments;
    uint64_t n_operations;
    uint64_t draft[RK_TRACE_RECORD_BYTES / 8 + 1];
} trace;

void rk_trace_prepare(const char *path)
{
    trace.path = path;
}

static int open_segment(unsigned number, int flags)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s.%u", trace.path, number);
    return open(path, flags | O_CLOEXEC, 0600);
}

// open() asks a file server anew, where access() may answer from a cache.
static bool wait_for_reader(void)
{
    for (int waited_ms = 0; trace.n_segments >= RK_TRACE_UNREAD_SEGMENTS; waited_ms++) {
        int fd = open_segment(trace.n_segments - RK_TRACE_UNREAD_SEGMENTS, O_RDONLY);
        if (fd < 0) {
            break;
        }
        close(fd);
        if (waited_ms == PATIENCE_MS) {
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return true;
}

// The blocks are reserved, since a store to a mapping on a full disk raises SIGBUS. Mappings are
// system calls, since MPI's libraries replace mmap() and munmap().
static void begin_segment(void)
{
    if (trace.segment) {
        syscall(SYS_munmap, trace.segment, RK_TRACE_SEGMENT_BYTES);
    }
    int fd = wait_for_reader() ? open_segment(trace.n_segments++, O_RDWR | O_CREAT | O_EXCL) : -1;
    void *mapped = fd >= 0 && posix_fallocate(fd, 0, RK_TRACE_SEGMENT_BYTES) == 0
                       ? (void *)syscall(SYS_mmap, NULL, RK_TRACE_SEGMENT_BYTES,
                                         PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L)
                       : MAP_FAILED;
    if (fd >= 0) {
        close(fd);
    }
    trace.segment = mapped == MAP_FAILED ? NULL : mapped;
    trace.path = trace.segment ? trace.path : NULL;
    trace.used = 0;
}

static void append(RkTraceHeader header, const void *body)
{
    char *at = trace.segment + trace.used;
    header.check = rk_trace_check(header, body);
    memcpy(at + sizeof header, body, header.n_words * 8);
    uint64_t word;
    memcpy(&word, &header, sizeof word);
    __atomic_store_n((uint64_t *)at, word, __ATOMIC_RELEASE);
    trace.used += sizeof header + header.n_words * 8;
}

void *rk_trace_draft(void)
{
    return trace.draft;
}

void rk_trace_commit(RkTraceType type, unsigned flags, size_t bytes)
{
    RkTraceHeader header = {.n_words = (bytes + 7) / 8, .type = type, .flags = flags};
    memset((char *)trace.draft + bytes, 0, 8);
    bool is_full = trace.used + 2 * sizeof header + header.n_words * 8 > RK_TRACE_SEGMENT_BYTES;
    if (is_full) {
        append((RkTraceHeader){.type = RK_TRACE_NEXT_SEGMENT}, trace.draft);
    }
    if (trace.path && (is_full || !trace.segment)) {
        begin_segment();
    }
    if (trace.segment) {
        append(header, trace.draft);
    }
}

void rk_trace_add(RkTraceType type, unsigned flags, const void *body, size_t bytes)
{
    memcpy(trace.draft, body, bytes);
    rk_trace_commit(type, flags, bytes);
}

void rk_trace_step(RkTraceType type, unsigned flags, uint64_t operation, uint32_t site)
{
    RkTraceStep step = {operation, site, RK_TRACE_ANY, RK_TRACE_ANY};
    rk_trace_add(type, flags, &step, sizeof step);
}

uint64_t rk_trace_begin_operation(void)
{
    return ++trace.n_operations;
}

uint64_t rk_trace_last_operation(void)
{
    return trace.n_operations;
}
