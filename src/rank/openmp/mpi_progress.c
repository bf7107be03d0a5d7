/* mpi_progress.c: under MPI_THREAD_MULTIPLE, a thread that waits in Open MPI also moves the other
 * threads' messages. It tells them so through atomics that the sanitizer does not see, which would
 * take each such copy for a race. MPICH does the same under a mutex, and needs no help. */
#include "rank/openmp/runtime.h"

#include <stdbool.h>

#define OPTIONAL __attribute__((weak, visibility("default")))

extern bool ompi_mpi_thread_multiple OPTIONAL;
void AnnotateIgnoreWritesBegin(const char *file, int line) OPTIONAL;
void AnnotateIgnoreWritesEnd(const char *file, int line) OPTIONAL;

// Despite their names, these annotations cover reads too.
static long make_progress(RkRuntimeFunction *original, RkArguments *arguments)
{
    if (!AnnotateIgnoreWritesBegin || !&ompi_mpi_thread_multiple || !ompi_mpi_thread_multiple) {
        return rk_runtime_call(original, arguments);
    }
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    long result = rk_runtime_call(original, arguments);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    return result;
}

RK_WRAP(opal_progress, make_progress)
