#include "rank/heap/io_functions.h"

#include "rank/heap/next.h"
#include "rank/heap/system.h"
#include "rank/heap/transfers.h"

#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>

enum {
    // stdio copies less than this through its own buffer, where a guard page faults as usual.
    LEAST_DIRECT_BYTES = 1024,
};

// All arguments of these functions are passed in six integer registers.
typedef long Function(long, long, long, long, long, long);

static long call_with_buffer(Function *next, const long *a, RkHeapSighting sighting,
                             const RkCaller *caller)
{
    RkHeapTransfer transfer = rk_heap_transfer_begin((void *)a[1], (size_t)a[2]);
    long bytes = next(a[0], a[1], a[2], a[3], a[4], a[5]);
    // With MSG_TRUNC, recv() counts what it has left out.
    rk_heap_transfer_end(&transfer, bytes < 0 ? 0 : (size_t)(bytes < a[2] ? bytes : a[2]), sighting,
                         caller);
    return bytes;
}

static long call_with_vector(Function *next, const long *a, RkHeapSighting sighting,
                             const RkCaller *caller)
{
    const struct iovec *parts = (const struct iovec *)a[1];
    int n_parts = (int)a[2];
    bool is_valid = n_parts > 0 && n_parts <= IOV_MAX && rk_heap_is_readable((uintptr_t)parts) &&
                    rk_heap_is_readable((uintptr_t)(parts + n_parts) - 1);
    RkHeapTransfer transfer = {0};
    size_t before = 0, own = 0;
    for (int i = 0; is_valid && i < n_parts && !transfer.block.address; i++) {
        before += own;
        own = parts[i].iov_len;
        transfer = rk_heap_transfer_begin(parts[i].iov_base, own);
    }
    long bytes = next(a[0], a[1], a[2], a[3], a[4], a[5]);
    size_t used = bytes > 0 && (size_t)bytes > before ? (size_t)bytes - before : 0;
    rk_heap_transfer_end(&transfer, used < own ? used : own, sighting, caller);
    return bytes;
}

static long call_with_stream(Function *next, const long *a, RkHeapSighting sighting,
                             const RkCaller *caller)
{
    size_t size = (size_t)a[1], bytes = size * (size_t)a[2];
    RkHeapTransfer transfer =
        rk_heap_transfer_begin((void *)a[0], bytes < LEAST_DIRECT_BYTES ? 0 : bytes);
    long count = next(a[0], a[1], a[2], a[3], a[4], a[5]);
    rk_heap_transfer_end(&transfer, size * (size_t)count, sighting, caller);
    return count;
}

// The last word is what the function does to the buffer.
#define FUNCTIONS(X)                                                                               \
    X(read, buffer, WRITING)                                                                       \
    X(pread, buffer, WRITING)                                                                      \
    X(pread64, buffer, WRITING)                                                                    \
    X(recv, buffer, WRITING)                                                                       \
    X(recvfrom, buffer, WRITING)                                                                   \
    X(write, buffer, READING)                                                                      \
    X(pwrite, buffer, READING)                                                                     \
    X(pwrite64, buffer, READING)                                                                   \
    X(send, buffer, READING)                                                                       \
    X(sendto, buffer, READING)                                                                     \
    X(preadv, vector, WRITING)                                                                     \
    X(preadv64, vector, WRITING)                                                                   \
    X(pwritev, vector, READING)                                                                    \
    X(pwritev64, vector, READING)                                                                  \
    X(readv, vector, WRITING)                                                                      \
    X(writev, vector, READING)                                                                     \
    X(process_vm_readv, vector, WRITING)                                                           \
    X(process_vm_writev, vector, READING)                                                          \
    X(fread, stream, WRITING)                                                                      \
    X(fread_unlocked, stream, WRITING)                                                             \
    X(fwrite, stream, READING)                                                                     \
    X(fwrite_unlocked, stream, READING)

#define DEFINE(name, form, access)                                                                 \
    static Function *find_##name(void)                                                             \
    {                                                                                              \
        static void *_Atomic next;                                                                 \
        return rk_heap_next_function_once(&next, #name);                                           \
    }                                                                                              \
    RK_EXPORT Function checked_##name __asm__(#name);                                              \
    long checked_##name(long a, long b, long c, long d, long e, long f)                            \
    {                                                                                              \
        return call_with_##form(find_##name(), (long[]){a, b, c, d, e, f}, RK_HEAP_SEEN_##access,  \
                                RK_CALLER);                                                        \
    }
FUNCTIONS(DEFINE)

void rk_heap_io_functions_open(void)
{
#define FIND(name, form, access) find_##name();
    FUNCTIONS(FIND)
}
