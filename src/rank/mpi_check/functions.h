/* functions.h: what the checker knows of an MPI function: its row in the table of calls, and where
 * its signature has which argument. Positions count from 1, and 0 is none. */
#pragma once

#include "common/rank_interface/mpi_trace.h"
#include "rank/preload/calls.h"

enum {
    RK_MAX_ARGUMENTS = 13,
    RK_MAX_OPERANDS = 3,
};

typedef struct {
    char kind;      /* As in mpi_signatures.h. */
    char effect;    /* '+' if the call makes the handle, '-' if it frees it; else 0. */
    bool is_exempt; /* It belongs to a buffer, counts only on some ranks, or may be null. */
    char name[RK_TRACE_NAME_BYTES];
} RkParameter;

/** The arguments that together describe a buffer. */
typedef struct {
    uint8_t buffer, count, displacements, type;
    bool has_counts, has_types; /* There is one for each rank. */
} RkOperand;

/** Who sends to whom in a collective. The two operands are the sent and the received one. */
typedef enum {
    RK_PATTERN_NONE,
    RK_PATTERN_BROADCAST,
    RK_PATTERN_GATHER,
    RK_PATTERN_SCATTER,
    RK_PATTERN_ALL_GATHER,
    RK_PATTERN_ALL_TO_ALL,
    RK_PATTERN_REDUCE,
    RK_PATTERN_ALL_REDUCE,
    RK_PATTERN_EXCLUSIVE_SCAN,
    RK_PATTERN_REDUCE_SCATTER,
} RkPattern;

typedef struct RkMpiCall RkMpiCall;

typedef struct {
    const char *name;      /* Under MPI_ or MPIX_. */
    const RkCall *row;     /* NULL, until it is described, if the table has none. */
    const char *signature; /* NULL for the one in mpi_signatures.h. */

    uint16_t number; /* From 1, once it is described. */
    uint8_t n_parameters, n_operands;
    RkParameter parameters[RK_MAX_ARGUMENTS + 1];
    RkOperand operands[RK_MAX_OPERANDS];
    RkPattern pattern;
    uint8_t new_request;
    bool runs_callbacks; /* Those of attributes, which may call MPI as they like. */
    bool communicates;
    void (*rule)(RkMpiCall *call); /* See value_rules.h. */
} RkFunction;

/** Fills in all but the name, the row, the signature and the rule, once. */
void rk_function_describe(RkFunction *function);

/** Returns the position of the parameter @name. */
int rk_function_find(const RkFunction *function, const char *name);

/** Tests whether the name, less "MPI_" and "_c", is @stem. */
bool rk_function_is(const RkFunction *function, const char *stem);
