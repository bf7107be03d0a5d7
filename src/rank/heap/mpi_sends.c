/* mpi_sends.c: checks the buffers of MPI's sends. A long message is fetched by the receiver or by a
 * network card, so no instruction of the sender's would fault at its guard page. */
#include "rank/heap/next.h"
#include "rank/heap/system.h"
#include "rank/heap/transfers.h"

enum {
    // A shorter message is copied by its sender.
    LEAST_COUNT = 128,
};

// In every ABI a handle fits into an integer register. No send has more arguments than these.
typedef int Send(void *buffer, int count, long type, int peer, long e, long f, long g, long h,
                 long i, long j, long k, long l);

// MPI itself reads a datatype with gaps, whose parts may well lie in different blocks.
static void check(const char *buffer, int count, long type, const RkCaller *caller)
{
    static int (*_Atomic get_size)(long type, int *size);
    static int (*_Atomic get_extent)(long type, long *start, long *extent);
    static int (*_Atomic get_true_extent)(long type, long *start, long *extent);
    static _Atomic bool has_looked;
    if (!has_looked) {
        get_size = rk_heap_find_function("PMPI_Type_size");
        get_extent = rk_heap_find_function("PMPI_Type_get_extent");
        get_true_extent = rk_heap_find_function("PMPI_Type_get_true_extent");
        has_looked = true;
    }
    int size = 0;
    long start = 0, extent = 0, true_extent = 0;
    if (get_size && get_extent && get_true_extent && get_size(type, &size) == 0 &&
        get_extent(type, &start, &extent) == 0 &&
        get_true_extent(type, &start, &true_extent) == 0 && size > 0 && extent == size &&
        true_extent == size) {
        size_t bytes = (size_t)count * (size_t)size;
        RkHeapTransfer transfer = rk_heap_transfer_begin(buffer + start, bytes);
        rk_heap_transfer_end(&transfer, bytes, RK_HEAP_SEEN_READING, caller);
    }
}

// MPI_PROC_NULL, with which the buffer does not matter, is negative in every ABI.
#define DEFINE(name)                                                                               \
    RK_EXPORT Send name;                                                                           \
    int name(void *buffer, int count, long type, int peer, long e, long f, long g, long h, long i, \
             long j, long k, long l)                                                               \
    {                                                                                              \
        static void *_Atomic known;                                                                \
        Send *next = rk_heap_next_function_once(&known, #name);                                    \
        if (count >= LEAST_COUNT && peer >= 0) {                                                   \
            check(buffer, count, type, RK_CALLER);                                                 \
        }                                                                                          \
        return next(buffer, count, type, peer, e, f, g, h, i, j, k, l);                            \
    }

// Fortran's bindings call the names with a P.
#define DEFINE_BOTH(stem) DEFINE(MPI_##stem) DEFINE(PMPI_##stem)
DEFINE_BOTH(Send)
DEFINE_BOTH(Ssend)
DEFINE_BOTH(Rsend)
DEFINE_BOTH(Isend)
DEFINE_BOTH(Issend)
DEFINE_BOTH(Irsend)
DEFINE_BOTH(Sendrecv)
