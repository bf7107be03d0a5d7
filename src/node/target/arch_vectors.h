/* arch_vectors.h: a thread's floating-point registers, in which optimised code keeps its reals. */
#pragma once

#include "node/target/memory.h"

#define RK_VECTOR_BYTES 16

/** The low bytes of each, which is all that a scalar takes. */
typedef struct {
    bool are_known;
#ifdef __x86_64__
    uint8_t bytes[16][RK_VECTOR_BYTES];
#else
    uint8_t bytes[32][RK_VECTOR_BYTES];
#endif
} RkVectorRegisters;

/** Takes them from the kernel's NT_PRFPREG register set, if @size is that of one. */
void rk_vector_registers_from_kernel(RkVectorRegisters *vectors, const void *kernel, size_t size);

/** Reads those of a thread that the caller holds in a ptrace stop. */
void rk_vector_registers_from_thread(RkVectorRegisters *vectors, pid_t tid);

/** Reads those of the code that a signal has interrupted. @sp is that of the signal's frame. */
void rk_vector_registers_from_signal_frame(RkVectorRegisters *vectors, RkMemory *memory,
                                           uint64_t sp);

/** Reads the low @size bytes of the register with this DWARF @number. */
bool rk_vector_registers_read(const RkVectorRegisters *vectors, uint64_t number, void *buffer,
                              size_t size);
