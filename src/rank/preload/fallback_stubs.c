#include "rank/preload/fallback_stubs.h"

#include "rank/preload/fallback_state.h"

#ifdef __x86_64__

#define SAVE(name) "push %" name "\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset %" name ", 0\n"
#define RESTORE(name) "pop %" name "\n .cfi_adjust_cfa_offset -8\n .cfi_restore %" name "\n"
#define FUNCTION(name) ".globl " name "\n .type " name ", @function\n" name ":\n"

// It has saved the flags and all general registers that a C function may change, which leaves the
// stack pointer 88 bytes below its RkInstallFrame. As a signal frame, its caller's pc is exact.
__asm__(".text\n" FUNCTION("rk_fallback_install_stub") //
        ".cfi_startproc\n .cfi_signal_frame\n"
        ".Linstall: .cfi_def_cfa %rsp, 144\n .cfi_offset %rip, -136\n"
        "pushfq\n .cfi_adjust_cfa_offset 8\n"                       //
        SAVE("rax") SAVE("rcx") SAVE("rdx") SAVE("rsi") SAVE("rdi") //
        SAVE("r8") SAVE("r9") SAVE("r10") SAVE("r11") SAVE("rbx")   //
        "mov %rsp, %rbx\n .cfi_def_cfa_register %rbx\n"
        "mov 88(%rsp), %rdi\n and $-16, %rsp\n cld\n call rk_fallback_install\n"
        "mov %rbx, %rsp\n .cfi_def_cfa_register %rsp\n"                            //
        RESTORE("rbx") RESTORE("r11") RESTORE("r10") RESTORE("r9") RESTORE("r8")   //
        RESTORE("rdi") RESTORE("rsi") RESTORE("rdx") RESTORE("rcx") RESTORE("rax") //
        "popfq\n .cfi_adjust_cfa_offset -8\n"
        "lea 8(%rsp), %rsp\n .cfi_adjust_cfa_offset -8\n"
        "ret $128\n .cfi_endproc\n"
        ".size rk_fallback_install_stub, . - rk_fallback_install_stub\n");

// The kernel restarts the call at the first instruction. An error then only ends the transfer. The
// system call instruction leaves the pc in rcx, so the program expects just that. The escapes say
// that the caller's stack pointer and pc are in the RkTransferFrame.
__asm__(".text\n" FUNCTION("rk_fallback_transfer_stub") //
        ".cfi_startproc\n"
        ".cfi_escape 0x0f, 3, 0x77, 32, 0x06\n .cfi_escape 0x10, 16, 2, 0x77, 40\n"
        "syscall\n"
        ".Ltransfer: xor %ecx, %ecx\n test %rax, %rax\n cmovs %rcx, %rax\n add (%rsp), %rax\n"
        "mov 8(%rsp), %rdi\n mov 16(%rsp), %rsi\n mov 24(%rsp), %rdx\n mov 40(%rsp), %rcx\n"
        "mov 32(%rsp), %rsp\n .cfi_def_cfa %rsp, 0\n .cfi_register %rip, %rcx\n"
        "jmp *%rcx\n .cfi_endproc\n"
        ".size rk_fallback_transfer_stub, . - rk_fallback_transfer_stub\n"
        ".set rk_install_entry, .Linstall\n .set rk_transfer_entry, .Ltransfer\n");

// The exported names are for Rankle's stacks, which leave these frames out.
extern const char rk_install_entry[] __attribute__((visibility("hidden")));
extern const char rk_transfer_entry[] __attribute__((visibility("hidden")));

static void offer_stubs(RkFallbackHeader *header)
{
    // A shadow stack would refuse the install stub's return. Without one, rdssp does nothing.
    uint64_t shadow_stack = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack));
    header->install_stub = shadow_stack ? 0 : (uintptr_t)rk_install_entry;
    header->transfer_stub = (uintptr_t)rk_transfer_entry;
}

#endif

void rk_fallback_offer(void)
{
#ifdef __x86_64__
    offer_stubs(&rk_fallback.header);
#endif
    rk_fallback.header.magic = RK_FALLBACK_MAGIC;
}
