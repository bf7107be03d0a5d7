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
    .kernel_registers = "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 "
                        "x21 x22 x23 x24 x25 x26 x27 x28 x29 x30 sp pc",
    .red_zone = 0,
    .n_arguments = 8,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .argument_names = {"x0", "x1"},
    .thread_pointer_name = "xzr", // None holds it.
};

RkRegisters rk_registers_from_kernel(const struct user_regs_struct *kernel)
{
    // These registers do not say whether the thread is in a call, only which one it would be.
    RkRegisters registers = {.pc = kernel->pc, .system_call = (long)kernel->regs[8]};
    for (unsigned i = 0; i < rk_arch.stack_pointer; i++) {
        rk_registers_set(&registers, i, kernel->regs[i]);
    }
    rk_registers_set(&registers, rk_arch.stack_pointer, kernel->sp);
    return registers;
}

uint64_t rk_registers_call_argument(const RkRegisters *registers, unsigned index)
{
    return registers->value[index];
}

bool rk_system_call_from_kernel(const struct user_regs_struct *kernel, RkSystemCall *call)
{
    *call = (RkSystemCall){.number = -1, .result = (int64_t)kernel->regs[0]};
    return false;
}

void rk_system_call_to_kernel(const RkSystemCall *call, struct user_regs_struct *kernel)
{
    kernel->regs[0] = call->result;
}

static int64_t extend_sign(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

// The call is a bl. Its PLT entry has adrp x16 and ldr x17, perhaps after a bti.
uint64_t rk_arch_find_import(uint64_t pc, RkCodeReader read, void *data)
{
    uint32_t call, stub[3];
    if (!read(pc - sizeof call, &call, sizeof call, data) || call >> 26 != 0x25) {
        return 0;
    }
    uint64_t target = pc - sizeof call + extend_sign(call, 26) * 4;
    if (!read(target, stub, sizeof stub, data)) {
        return 0;
    }
    size_t at = stub[0] == 0xd503245f;
    uint32_t adrp = stub[at], ldr = stub[at + 1];
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) {
        return 0;
    }
    int64_t pages = extend_sign((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);
    return (((target + 4 * at) >> 12) + pages) * 4096 + (ldr >> 10 & 0xfff) * 8;
}

#endif
