/* arch.h: all that depends on the processor. Each one has its own arch_*.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

#define RK_N_REGISTERS 32

/** The general registers of one frame, by their DWARF numbers. */
typedef struct {
    uint64_t pc;
    uint64_t value[RK_N_REGISTERS];
    uint32_t known; /* One bit per register. */
} RkRegisters;

typedef struct {
    const char *name;
    uint16_t elf_machine;
    unsigned n_registers;
    unsigned stack_pointer, frame_pointer;
    int link_register;     /* -1 where a call pushes the return address. */
    uint32_t callee_saved; /* One bit per register. */
    unsigned n_arguments;
    uint8_t arguments[8]; /* The registers of the first integer arguments. */
    uint64_t code_mask;   /* Clears what a return address carries besides the address. */
    uint64_t red_zone;    /* Bytes below the stack pointer that a leaf function may use. */
} RkArch;

extern const RkArch rk_arch;

/** Converts the kernel's NT_PRSTATUS register set. */
RkRegisters rk_registers_from_kernel(const struct user_regs_struct *kernel);

/** Returns the number of the system call that a thread is in, if it is in one. */
long rk_registers_system_call(const struct user_regs_struct *kernel);

static inline bool rk_registers_has(const RkRegisters *registers, uint64_t number)
{
    return number < RK_N_REGISTERS && (registers->known >> number & 1);
}

static inline void rk_registers_set(RkRegisters *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT32_C(1) << number;
}

static inline uint64_t rk_registers_sp(const RkRegisters *registers)
{
    return registers->value[rk_arch.stack_pointer];
}
