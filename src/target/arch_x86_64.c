#include "target/arch.h"

#ifdef __x86_64__

#include <elf.h>

const RkArch rk_arch = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .n_registers = 16,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .link_register = -1,
    .callee_saved = 1 << 3 | 1 << 6 | 0xf << 12, // rbx, rbp, r12 to r15
    .n_arguments = 6,
    .arguments = {5, 4, 1, 2, 8, 9}, // rdi, rsi, rdx, rcx, r8, r9
    .code_mask = UINT64_MAX,
    .red_zone = 128,
};

RkRegisters rk_registers_from_kernel(const struct user_regs_struct *kernel)
{
    return (RkRegisters){
        .pc = kernel->rip,
        .value = {kernel->rax, kernel->rdx, kernel->rcx, kernel->rbx, kernel->rsi, kernel->rdi,
                  kernel->rbp, kernel->rsp, kernel->r8, kernel->r9, kernel->r10, kernel->r11,
                  kernel->r12, kernel->r13, kernel->r14, kernel->r15},
        .known = 0xffff,
    };
}

long rk_registers_system_call(const struct user_regs_struct *kernel)
{
    return (long)kernel->orig_rax;
}

#endif
