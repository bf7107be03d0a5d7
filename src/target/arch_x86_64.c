#include "target/arch.h"

#ifdef __x86_64__

#include <elf.h>
#include <string.h>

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
    .argument_names = {"rdi", "rsi"},
    .thread_pointer_name = "fs_base",
    .code_mask = UINT64_MAX,
    .kernel_registers = "r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs "
                        "cs rsp ss fs_base",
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
        .system_call = (long)kernel->orig_rax,
        .thread_pointer = kernel->fs_base,
    };
}

uint64_t rk_registers_call_argument(const RkRegisters *registers, unsigned index)
{
    static const uint8_t numbers[] = {5, 4, 1, 10}; // rdi, rsi, rdx, r10
    return registers->value[numbers[index]];
}

bool rk_system_call_from_kernel(const struct user_regs_struct *kernel, RkSystemCall *call)
{
    *call = (RkSystemCall){
        (long)kernel->orig_rax,
        {kernel->rdi, kernel->rsi, kernel->rdx, kernel->r10, kernel->r8, kernel->r9},
        (int64_t)kernel->rax,
    };
    return call->number >= 0;
}

void rk_system_call_to_kernel(const RkSystemCall *call, struct user_regs_struct *kernel)
{
    kernel->orig_rax = call->number;
    kernel->rdi = call->arguments[0];
    kernel->rsi = call->arguments[1];
    kernel->rdx = call->arguments[2];
    kernel->r10 = call->arguments[3];
    kernel->r8 = call->arguments[4];
    kernel->r9 = call->arguments[5];
    kernel->rax = call->result;
}

// An operand that ends an instruction counts from that end.
static uint64_t follow(uint64_t end, const uint8_t *operand)
{
    int32_t distance;
    memcpy(&distance, operand, sizeof distance);
    return end + distance;
}

uint64_t rk_arch_find_import(uint64_t pc, RkCodeReader read, void *data)
{
    uint8_t call[6], stub[11];
    if (!read(pc - sizeof call, call, sizeof call, data)) {
        return 0;
    }
    uint64_t target = follow(pc, call + 2);
    if (call[0] == 0xff && call[1] == 0x15) {
        return target; // With -fno-plt.
    }
    if (call[1] != 0xe8 || !read(target, stub, sizeof stub, data)) {
        return 0;
    }
    // A PLT entry is a jump through the pointer, perhaps after endbr64 and bnd.
    size_t at = memcmp(stub, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += stub[at] == 0xf2;
    return stub[at] == 0xff && stub[at + 1] == 0x25 ? follow(target + at + 6, stub + at + 2) : 0;
}

#endif
