/* call.h: one MPI call while it is recorded or replayed, and how to read its arguments. */
#pragma once

#include "rank/replay/mpi/function.h"
#include "rank/replay/mpi/handles.h"
#include "rank/replay/mpi/regions.h"

#pragma GCC visibility push(hidden)

enum {
    /* Fortran adds an error code, and the lengths of strings. */
    RK_MAX_PASSED = 16,
};

typedef struct {
    const RkMpiFunction *function;
    RkWord *passed; /* From 1. MPI gets what is here. */
    /* As in C, with integers widened. Fortran's handles stay numbers. */
    RkWord args[RK_MAX_ARGUMENTS + 1];
    /* What a pointer to an integer or a handle, which the call reads, pointed to before the call.
     */
    int64_t before[RK_MAX_ARGUMENTS + 1];
    bool has_succeeded;
    RkRegions sent, received;

    /* These are for a call that completes requests. */
    size_t n_requests;
    RkWord *requests; /* As the program had them before the call. */
    RkWord one_request;

    /* If the program has no use for statuses, the recording still has. */
    RkStatus own_status;
    void *own_statuses;
} RkReplayCall;

/** Returns the size of one element of @kind, as in roles.h. */
static inline size_t rk_call_element_size(const RkReplayCall *call, char kind)
{
    switch (kind) {
    case 'b':
        return 1;
    case 'i':
        return sizeof(int);
    case 'n':
        return call->function->row.large ? sizeof(int64_t) : sizeof(int);
    case 'l':
        return sizeof(int64_t);
    case 'v':
    case 'V':
        return call->function->has_narrow_values ? sizeof(int) : sizeof(RkWord);
    case 'S':
        return rk_mpi.abi.status_bytes;
    default:
        return call->function->is_fortran ? sizeof(int) : rk_handle_size(kind);
    }
}

static inline bool rk_is_handle_kind(char kind)
{
    return kind == 'c' || kind == 't' || kind == 'o' || kind == 'q' || kind == 'g' || kind == 'w' ||
           kind == 'f' || kind == 'h';
}

/** Returns element @index of the integers or handles of @kind at @address. */
static inline int64_t rk_call_load(const RkReplayCall *call, char kind, RkWord address,
                                   size_t index)
{
    if (rk_call_element_size(call, kind) == sizeof(int64_t)) {
        return ((const int64_t *)address)[index];
    }
    int32_t value = ((const int32_t *)address)[index];
    return rk_is_handle_kind(kind) ? (int64_t)(uint32_t)value : value;
}

/** The same for the array in the parameter at @position, by its role. */
static inline int64_t rk_call_element(const RkReplayCall *call, int position, size_t index)
{
    return rk_call_load(call, call->function->roles[position].element, call->args[position], index);
}

static inline int rk_call_find(const RkReplayCall *call, const char *name)
{
    return rk_function_find(&call->function->base, name);
}

static inline const char *rk_call_name_at(const RkReplayCall *call, int position)
{
    return call->function->base.parameters[position].name;
}

/** Returns the C handle for one of the call's, which may use the log. Do not call it in a poll. */
static inline RkWord rk_call_c_handle(const RkReplayCall *call, char kind, RkWord handle)
{
    return call->function->is_fortran ? rk_handle_from_fortran(kind, (int32_t)handle) : handle;
}

/** The same for the handle at @position, or the first that it points to. */
static inline RkWord rk_call_handle_at(const RkReplayCall *call, int position)
{
    const RkRole *role = &call->function->roles[position];
    return rk_call_c_handle(call, role->element,
                            role->is_by_value ? call->args[position]
                                              : (RkWord)rk_call_element(call, position, 0));
}

/** Tests whether the call has a flag, and has set that to false. */
static inline bool rk_call_is_flag_false(const RkReplayCall *call)
{
    int flag = call->function->flag;
    return flag && call->has_succeeded && !rk_call_element(call, flag, 0);
}

#pragma GCC visibility pop
