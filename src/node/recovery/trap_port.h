/* trap_port.h: how the agent has gdb's library set the traps of a step (in_gdb/step_traps.h). As
 * with patches, gdb writes to an address where no memory can be. */
#pragma once

#include <stdint.h>

/** gdb writes an RkTrapOrder here. The write fails if the order cannot be carried out. */
#define RK_TRAP_PORT UINT64_C(0x524d000000000000)

/** No more traps are asked for at once. The recovery area needs room for gdb's breakpoints too. */
#define RK_MAX_TRAPS 200000

/**
 * Replaces all traps of a process. The addresses are in a file of the agent's, since gdb takes long
 * to read thousands of them in a command.
 */
typedef struct {
    uint64_t count;
    uint64_t agent, fd; /* The pid of the process that has that file open, and its descriptor. */
    uint64_t removed;   /* Unless this is 0, only the trap at this address is taken out instead. */
} RkTrapOrder;
