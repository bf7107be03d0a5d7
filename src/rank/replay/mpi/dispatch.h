/* dispatch.h: where all exported MPI functions lead. */
#pragma once

#include "rank/replay/mpi/local_calls.h"
#include "rank/replay/mpi/steps.h"

#pragma GCC visibility push(hidden)

/** One for each exported symbol. It starts as zeros. */
typedef struct {
    void *shared;  /* See rk_next_get(). */
    void *wrapper; /* The preload library's function of this name, if it has one. */
    const RkSteps *steps;
    RkLocalCall *answer;
    const RkMpiFunction *_Atomic function;
    bool is_passed_on; /* It is a binding whose calls of the C interface are logged instead. */
} RkExport;

/** Either the call's @result, or a function to jump to with the same arguments. */
typedef struct {
    RkWord result;
    void *jump;
} RkRoute;

/** The arguments are in the saved @registers, and the rest on the @stack. */
RkRoute rk_mpi_dispatch(RkExport *export, const char *symbol, const RkWord *registers,
                        const RkWord *stack, const void *caller);

#pragma GCC visibility pop
