#include "target/arch.h"

#ifdef __aarch64__

#include <elf.h>

const RkArch rk_arch = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .n_registers = 32,
    .stack_pointer = 31,
    .frame_pointer = 29,
    .link_register = 30,
    .callee_saved = 0x7ff << 19,          // x19 to x29
    .code_mask = (UINT64_C(1) << 48) - 1, // Pointer authentication signs the upper bits.
    .red_zone = 0,
    .n_arguments = 8,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
};

RkRegisters rk_registers_from_kernel(const struct user_regs_struct *kernel)
{
    RkRegisters registers = {.pc = kernel->pc};
    for (unsigned i = 0; i < rk_arch.stack_pointer; i++) {
        rk_registers_set(&registers, i, kernel->regs[i]);
    }
    rk_registers_set(&registers, rk_arch.stack_pointer, kernel->sp);
    return registers;
}

long rk_registers_system_call(const struct user_regs_struct *kernel)
{
    return (long)kernel->regs[8];
}

#endif
