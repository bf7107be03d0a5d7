/* call.h: one MPI call while it is being checked. All checking is done under one lock, which is not
 * held while MPI carries the call out. */
#pragma once

#include "rank/mpi_check/functions.h"
#include "rank/mpi_check/library.h"

enum {
    RK_FEW_REQUESTS = 8,
};

typedef struct RkComm RkComm;
typedef struct RkType RkType;
typedef struct RkRequest RkRequest;

/** @count items of @type from @address. Without a type, nothing is known of it. */
typedef struct {
    uintptr_t address;
    int64_t count;
    RkType *type;
    const RkParameter *parameter;
    bool is_written;
    bool is_overlapped; /* That has been reported. */
} RkBuffer;

/** A send or a receive. */
typedef struct {
    RkBuffer buffer;
    int peer, tag; /* As the program gave them. */
    uint8_t flags; /* RkTraceFlag */
} RkMessage;

/** What a call has begun, and its return or its request completes. */
typedef struct {
    uint64_t operations[2]; /* 0 if it is not traced. A receive comes second. */
    bool has_wildcard;
    uint8_t n_buffers;
    RkBuffer buffers[RK_MAX_OPERANDS];
} RkWork;

struct RkMpiCall {
    const RkFunction *function;
    const RkCall *row;
    const void *caller;
    RkWord *args; /* From 1. MPI gets what is here. */
    void (*leave)(RkMpiCall *call, bool succeeded);
    uint32_t site; /* 0 until rk_site_of() is asked. */
    bool is_checked;
    bool is_profiled;    /* It came by its PMPI_ name. */
    bool is_running;     /* It is between MPI_Init and MPI_Finalize. */
    bool is_bad;         /* MPI should refuse it. */
    bool is_provisional; /* It has logged a provisional mistake. */
    bool is_concurrent;  /* Another thread is in MPI when it returns. */
    RkComm *comm;        /* Held; NULL if it names none that is known. */
    uint64_t turn;       /* Which collective on @comm it is. */
    RkWord freed;        /* The handle that it frees, with the serial that this had. */
    uint64_t freed_serial;
    RkWork work;
    uint8_t *glimpse; /* Owned; see rk_flights_glimpse(). */
    size_t n_glimpsed;
    const RkFunction *outer; /* The call that this thread was in. */
    bool was_outer_profiled;

    /* These are set only by those who use them. */
    RkMessage message;
    RkStatus status;
    int n_requests;
    RkRequest **requests, *few_requests[RK_FEW_REQUESTS];
    void *statuses;
};

static inline int rk_int_at(const RkMpiCall *call, int position)
{
    return (int)call->args[position];
}

static inline RkWord rk_handle_at(const RkMpiCall *call, int position)
{
    return call->args[position] & rk_mpi.abi.handle_mask;
}

/** Returns the handle that the argument points to. */
static inline RkWord rk_handle_behind(const RkMpiCall *call, int position)
{
    return rk_abi_handle_at(&rk_mpi.abi, call->args[position], 0);
}

/** Returns an integer of any of the signatures' kinds. */
static inline int64_t rk_number_at(const RkMpiCall *call, int position)
{
    char kind = call->function->parameters[position].kind;
    return kind == 'l' || (kind == 'n' && call->row->large) ? (int64_t)call->args[position]
                                                            : rk_int_at(call, position);
}

/** Returns an element of an array of counts or displacements. */
static inline int64_t rk_element_at(const RkMpiCall *call, int position, int index)
{
    return call->row->large ? ((const int64_t *)call->args[position])[index]
                            : ((const int *)call->args[position])[index];
}
