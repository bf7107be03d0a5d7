#include "rank/preload/fallback_stubs.h"

#include "common/rank_interface/detour.h"
#include "rank/preload/fallback_state.h"

#ifdef __x86_64__

#define SAVE(name) "push %" name "\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset %" name ", 0\n"
#define RESTORE(name) "pop %" name "\n .cfi_adjust_cfa_offset -8\n .cfi_restore %" name "\n"
#define FUNCTION(name) ".globl " name "\n .type " name ", @function\n" name ":\n"

// The stub saves the flags and all general registers that a C function may change, which leaves the
// stack pointer 88 bytes below its RkInstallFrame. It is marked as a signal frame, so that
// unwinders take its caller's pc as exact and not as a return address.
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

// The escapes say that the caller's stack pointer and pc are in the RkDetourFrame.
__asm__(".text\n" FUNCTION("rk_fallback_detour") //
        ".cfi_startproc\n"
        ".cfi_escape 0x0f, 4, 0x77, 0xf0, 0, 0x06\n .cfi_escape 0x10, 16, 3, 0x77, 0xf8, 0\n" //
        RK_DETOUR_CODE(".Ldetour", ".cfi_def_cfa %rsp, 0\n .cfi_register %rip, %rcx\n")       //
        ".cfi_endproc\n"
        ".size rk_fallback_detour, . - rk_fallback_detour\n"
        ".set rk_install_entry, .Linstall\n .set rk_detour_entry, .Ldetour\n");

// The stubs' other names are exported, so that Rankle can leave their frames out of its stacks.
extern const char rk_install_entry[] __attribute__((visibility("hidden")));
extern const char rk_detour_entry[] __attribute__((visibility("hidden")));

static void offer_stubs(RkFallbackHeader *header)
{
    // A shadow stack would refuse the install stub's return. Without one, rdssp does nothing.
    uint64_t shadow_stack = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack));
    header->install_stub = shadow_stack ? 0 : (uintptr_t)rk_install_entry;
    header->detour_code = (uintptr_t)rk_detour_entry;
}

#endif

void rk_fallback_offer(void)
{
#ifdef __x86_64__
    offer_stubs(&rk_fallback.header);
#endif
    rk_fallback.header.magic = RK_FALLBACK_MAGIC;
}
