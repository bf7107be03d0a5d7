/* datatypes.h: the sizes and names of datatypes.
 *
 * MPI is asked only about a datatype that is predefined, or that it has just accepted. A question
 * about a bad handle would raise an error that the program's own call must report. */
#pragma once

#include "rank/preload/recorder.h"

#pragma GCC visibility push(hidden)

/** Returns what is known of @handle, which may be anything. Takes the lock. */
RkDatatype rk_datatypes_find(RkWord handle);

/**
 * Sets the count and the datatype of @op from the arguments at @position and the next, or to none
 * if @position is 0. Call it without the lock.
 */
RK_HOT void rk_datatypes_describe(RkLedgerOp *op, const RkCallContext *context, int position)
{
    if (!position) {
        op->count = op->type_bytes = RK_ABSENT;
        op->datatype = 0;
        return;
    }
    RkWord handle = context->args[position + 1] & rk_recorder.abi.handle_mask;
    uint32_t version = __atomic_load_n(&rk_recorder.datatypes_version, __ATOMIC_RELAXED);
    if (RK_RARELY(handle != rk_thread.handle || version != rk_thread.datatypes_version)) {
        rk_thread.handle = handle;
        rk_thread.datatypes_version = version;
        rk_thread.datatype = rk_datatypes_find(handle);
    }
    op->count =
        context->call->large ? (int64_t)context->args[position] : rk_int_arg(context, position);
    op->type_bytes = rk_thread.datatype.bytes;
    op->datatype = rk_thread.datatype.name;
}

#pragma GCC visibility pop
