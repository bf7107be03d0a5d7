#include "node/target/arch.h"

#ifdef __x86_64__

#include <elf.h>
#include <string.h>
#include <sys/syscall.h>

// The kernel's results that stand for a restart, from ERESTARTSYS to ERESTART_RESTARTBLOCK.
enum {
    FIRST_RESTART = -512,
    LAST_PLAIN_RESTART = -514,
    RESTART_FROM_BLOCK = -516,
};

// By their DWARF numbers: rdi, rsi, rdx, r10, r8, r9.
static const uint8_t call_arguments[] = {5, 4, 1, 10, 8, 9};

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
    .system_call_bytes = 2,
    .unwinds_from_stack_alone = true,
};

__asm__(".pushsection .rodata\n"
        ".globl rk_arch_detour_code\n"
        ".hidden rk_arch_detour_code\n" //
        RK_DETOUR_CODE("rk_arch_detour_code", "") ".popsection");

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

RkRegisters rk_registers_from_context(const mcontext_t *context)
{
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15};
    RkRegisters registers = {.pc = context->gregs[REG_RIP], .system_call = -1};
    for (unsigned i = 0; i < sizeof places; i++) {
        rk_registers_set(&registers, i, context->gregs[places[i]]);
    }
    return registers;
}

uint64_t rk_registers_call_argument(const RkRegisters *registers, unsigned index)
{
    return registers->value[call_arguments[index]];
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

RkRegisters rk_registers_from_call(const RkSystemCall *call, uint64_t sp, uint64_t pc)
{
    RkRegisters registers = {.pc = pc, .system_call = call->number};
    rk_registers_set(&registers, rk_arch.stack_pointer, sp);
    for (size_t i = 0; call->number >= 0 && i < sizeof call_arguments; i++) {
        rk_registers_set(&registers, call_arguments[i], call->arguments[i]);
    }
    return registers;
}

// The system call instruction leaves the address after it in rcx.
bool rk_arch_is_after_call(const struct user_regs_struct *kernel)
{
    return kernel->rip == kernel->rcx;
}

void rk_arch_move_call(struct user_regs_struct *kernel, uint64_t pc, uint64_t sp)
{
    rk_arch_jump(kernel, pc, sp);
    kernel->rcx = pc;
}

void rk_arch_jump(struct user_regs_struct *kernel, uint64_t pc, uint64_t sp)
{
    kernel->rip = pc;
    kernel->rsp = sp;
}

void rk_arch_leave_call(struct user_regs_struct *kernel)
{
    int64_t result = (int64_t)kernel->orig_rax < 0 ? 0 : (int64_t)kernel->rax;
    if (result == RESTART_FROM_BLOCK || (result <= FIRST_RESTART && result >= LAST_PLAIN_RESTART)) {
        kernel->rax = result == RESTART_FROM_BLOCK ? SYS_restart_syscall : kernel->orig_rax;
        kernel->rip -= rk_arch.system_call_bytes;
    }
    kernel->orig_rax = -1;
}

// The kernel's frame is a return address, the ucontext_t with a mask of one word, and the
// siginfo_t. The handler's second and third arguments point to those two.
uint64_t rk_arch_find_handler_context(const struct user_regs_struct *kernel)
{
    uint64_t context = kernel->rsp + sizeof(uint64_t);
    uint64_t info = context + offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t);
    return kernel->rdx == context && kernel->rsi == info && kernel->rax == 0 ? context : 0;
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"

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
    size_t at = memcmp(stub, ENDBR64, 4) == 0 ? 4 : 0;
    at += stub[at] == 0xf2;
    return stub[at] == 0xff && stub[at + 1] == 0x25 ? follow(target + at + 6, stub + at + 2) : 0;
}

uint64_t rk_arch_find_direct_callee(uint64_t pc, RkCodeReader read, void *data)
{
    uint8_t call[5];
    return read(pc - sizeof call, call, sizeof call, data) && call[0] == 0xe8 ? follow(pc, call + 1)
                                                                              : 0;
}

uint64_t rk_arch_follow_lone_jump(uint64_t start, uint64_t size, RkCodeReader read, void *data)
{
    uint8_t code[9] = {0};
    if (size > sizeof code || !read(start, code, size, data)) {
        return 0;
    }
    size_t at = memcmp(code, ENDBR64, 4) == 0 ? 4 : 0;
    return code[at] == 0xeb && size == at + 2   ? start + size + (int8_t)code[at + 1]
           : code[at] == 0xe9 && size == at + 5 ? follow(start + size, code + at + 1)
                                                : 0;
}

bool rk_arch_follows_system_call(uint64_t pc, RkCodeReader read, void *data)
{
    uint8_t code[2];
    return read(pc - sizeof code, code, sizeof code, data) && code[0] == 0x0f && code[1] == 0x05;
}

// After "mov %rsp,%rbp" come pushes, and then "sub $SIZE,%rsp". An optimising compiler puts other
// instructions among them, and pushes after one of those are missed.
bool rk_arch_read_frame_size(uint64_t pc, RkCodeReader read, void *data, uint64_t *size)
{
    uint8_t code[40];
    size_t at = 3;
    if (!read(pc - at, code, sizeof code, data) || memcmp(code, "\x48\x89\xe5", at) != 0) {
        return false;
    }
    const size_t end = sizeof code - 7;
    for (*size = 0; at < end && (code[at + (code[at] == 0x41)] & 0xf8) == 0x50; *size += 8) {
        at += 1 + (code[at] == 0x41);
    }
    if (at < end && memcmp(code + at, "\x48\x83\xc4\x80", 4) == 0) {
        *size += 128; // "add $-128,%rsp" is shorter than the sub.
        return true;
    }
    // A call or a return ends the prologue, if nothing has been subtracted by then.
    for (; at < end && code[at] != 0xe8 && code[at] != 0xc3; at++) {
        if (code[at] == 0x48 && (code[at + 1] & ~2) == 0x81 && code[at + 2] == 0xec) {
            *size += code[at + 1] == 0x83 ? code[at + 3] : follow(0, code + at + 3);
            break;
        }
    }
    return true;
}

#endif
