/* mpi_constants.h: the names of MPI's error classes and predefined handles, in each binary
 * interface. Results are interned. */
#pragma once

#include "node/runtimes/process_view.h"

/** Returns the name of @error_class, such as "MPI_ERR_COUNT"; or NULL. */
const char *rk_mpi_name_error_class(RkMpiInterface interface, int error_class);

/** What is known of a handle. */
typedef struct {
    const char *name; /* If it is predefined. */
    bool is_null;     /* 0, or a handle such as MPI_COMM_NULL. */
    bool is_invalid;  /* It cannot be a handle of its kind. */
    /* If the program has made it, its entry in the call log. The size is set for a predefined one
     * too, and is -1 if unknown. */
    RkLoggedHandle logged;
} RkMpiHandle;

/** Looks up the handle @value, whose kind is a @letter of mpi_signatures.h. */
RkMpiHandle rk_mpi_handle_describe(const RkProcessView *view, char letter, uint64_t value);

/** Returns the bits of an argument or array element that hold a handle of the kind @letter. */
uint64_t rk_mpi_handle_mask(RkMpiInterface interface, char letter);

typedef struct {
    int any_source, any_tag, proc_null, root;
    uint64_t in_place;
} RkMpiConstants;

const RkMpiConstants *rk_mpi_constants(RkMpiInterface interface);
