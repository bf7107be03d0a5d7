#include "node/target/arch.h"

#ifdef __aarch64__

#include <elf.h>
#include <signal.h>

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
    .system_call_bytes = 4,
    .n_arguments = 8,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .argument_names = {"x0", "x1"},
    .thread_pointer_name = "xzr", // None holds it.
};

// No detour is made, since rk_system_call_from_kernel() finds no call.
const uint8_t rk_arch_detour_code[RK_DETOUR_CODE_BYTES];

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

RkRegisters rk_registers_from_context(const mcontext_t *context)
{
    RkRegisters registers = {.pc = context->pc, .system_call = -1};
    for (unsigned i = 0; i < rk_arch.stack_pointer; i++) {
        rk_registers_set(&registers, i, context->regs[i]);
    }
    rk_registers_set(&registers, rk_arch.stack_pointer, context->sp);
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

RkRegisters rk_registers_from_call(const RkSystemCall *call, uint64_t sp, uint64_t pc)
{
    RkRegisters registers = {.pc = pc, .system_call = call->number};
    rk_registers_set(&registers, rk_arch.stack_pointer, sp);
    for (unsigned i = 0; call->number >= 0 && i < sizeof call->arguments / sizeof sp; i++) {
        rk_registers_set(&registers, i, call->arguments[i]);
    }
    return registers;
}

bool rk_arch_is_after_call(const struct user_regs_struct *kernel)
{
    (void)kernel;
    return false;
}

void rk_arch_move_call(struct user_regs_struct *kernel, uint64_t pc, uint64_t sp)
{
    rk_arch_jump(kernel, pc, sp);
}

void rk_arch_jump(struct user_regs_struct *kernel, uint64_t pc, uint64_t sp)
{
    kernel->pc = pc;
    kernel->sp = sp;
}

// The kernel has done this before the thread stops.
void rk_arch_leave_call(struct user_regs_struct *kernel)
{
    (void)kernel;
}

// The kernel's frame begins with the siginfo_t, and the ucontext_t follows.
uint64_t rk_arch_find_handler_context(const struct user_regs_struct *kernel)
{
    uint64_t context = kernel->sp + sizeof(siginfo_t);
    return kernel->regs[1] == kernel->sp && kernel->regs[2] == context ? context : 0;
}

static int64_t extend_sign(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

// The call is a bl.
uint64_t rk_arch_find_direct_callee(uint64_t pc, RkCodeReader read, void *data)
{
    uint32_t call;
    return read(pc - sizeof call, &call, sizeof call, data) && call >> 26 == 0x25
               ? pc - sizeof call + extend_sign(call, 26) * 4
               : 0;
}

uint64_t rk_arch_follow_lone_jump(uint64_t start, uint64_t size, RkCodeReader read, void *data)
{
    uint32_t code[2] = {0};
    if (size > sizeof code || !read(start, code, size, data)) {
        return 0;
    }
    size_t at = code[0] == 0xd503245f; // bti c
    return size == 4 * (at + 1) && code[at] >> 26 == 0x05
               ? start + 4 * at + extend_sign(code[at], 26) * 4
               : 0;
}

bool rk_arch_follows_system_call(uint64_t pc, RkCodeReader read, void *data)
{
    uint32_t code;
    return read(pc - sizeof code, &code, sizeof code, data) && code == 0xd4000001; // svc #0
}

// The frame pointer lies at the bottom of a frame's fixed part: "mov x29, sp".
bool rk_arch_read_frame_size(uint64_t pc, RkCodeReader read, void *data, uint64_t *size)
{
    uint32_t move;
    *size = 0;
    return read(pc - sizeof move, &move, sizeof move, data) && move == 0x910003fd;
}

// A PLT entry has adrp x16 and ldr x17, perhaps after a bti.
uint64_t rk_arch_find_import(uint64_t pc, RkCodeReader read, void *data)
{
    uint32_t stub[3];
    uint64_t target = rk_arch_find_direct_callee(pc, read, data);
    if (!target || !read(target, stub, sizeof stub, data)) {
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
