/* operands.h: the memory that a call allocates, copies or fills, read from its arguments. */
#pragma once

#include "rank/gpu_api/functions.h"

/** Where a call is told that a side of a copy is. */
typedef enum {
    RK_STATED_HOST,
    RK_STATED_DEVICE,
    RK_STATED_NOTHING,
} RkStatedPlace;

typedef struct {
    uintptr_t address; /* 0 for a symbol, an array, or a fill's source. */
    uintptr_t bytes;   /* From the address to the last that is touched; 0 if none is. */
    bool has_gaps;     /* Between its rows. */
    RkStatedPlace place;
} RkOperand;

typedef struct {
    RkOperand to, from;
} RkTransfer;

/** @call has one of the rules for copies and fills. */
RkTransfer rk_operands_of_transfer(const RkGpuCall *call);

/** Returns the address and bytes of what @call has allocated, registered or mapped. */
RkOperand rk_operands_of_allocation(const RkGpuCall *call);
