/* float_port.h: how the agent has gdb's library catch floating-point exceptions
 * (in_gdb/float_traps.h). As with patches, gdb writes and reads addresses where no memory can be.
 */
#pragma once

#include "common/rank_interface/float_fault.h"

/** gdb writes an RkFloatOrder here. The write fails if the order cannot be carried out. */
#define RK_FLOAT_PORT UINT64_C(0x524c000000000000)

/**
 * A SIGFPE that a catchpoint has caused has a number in si_errno. gdb reads its RkFloatFault at
 * that many times this distance from the port.
 */
#define RK_FLOAT_PORT_STRIDE 4096

/** An instruction; unless @caller is 0, only while that return address is on top of the stack. */
typedef struct {
    uint64_t pc, caller;
} RkFloatPlace;

typedef struct {
    uint64_t exceptions; /* The RkFloatExceptions to catch from each thread's next resumption on. */
    RkFloatPlace passed; /* Where never to stop again, or zeros. */
    uint64_t masking_return; /* A `ret` at which the program may have masked them, or 0. */
} RkFloatOrder;
