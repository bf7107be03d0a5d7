/* The exported functions: some 3,500 symbols, in C and in Open MPI's Fortran. They are in assembly
 * because each must be able to end in a jump, whatever its arguments, and since so many would take
 * long to compile. Each saves the arguments, and asks rk_mpi_dispatch() what to do. */
#include "common/rank_interface/mpi_signatures.h"
#include "rank/replay/mpi/dispatch.h"
#include "rank/replay/mpi/more_calls.h"

#include <replay_fortran_names.h> // From sources.cmake.

_Static_assert(sizeof(RkExport) == 48, "the macro below reserves this much");

// clang-format off
#if defined(__x86_64__)
// It returns the function to jump to in r11.
#define SAVE_AND_DISPATCH \
    "push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n" \
    "mov %rsp, %rbp\n .cfi_def_cfa_register %rbp\n" \
    "push %r9\n push %r9\n push %r8\n push %rcx\n push %rdx\n push %rsi\n push %rdi\n" \
    "mov %r11, %rdi\n mov %r10, %rsi\n mov %rsp, %rdx\n lea 24(%rbp), %rcx\n mov 16(%rbp), %r8\n" \
    "call rk_mpi_dispatch\n" \
    "mov %rdx, %r11\n" \
    "pop %rdi\n pop %rsi\n pop %rdx\n pop %rcx\n pop %r8\n pop %r9\n" \
    "leave\n .cfi_def_cfa %rsp, 8\n" \
    "ret\n"
#define EXPORTED_BODY \
    "endbr64\n" \
    "lea 1f(%rip), %r10\n lea 2f(%rip), %r11\n" \
    "call rk_mpi_save_arguments\n" \
    "test %r11, %r11\n jz 3f\n jmp *%r11\n" \
    "3: ret\n"
#else
// It returns the function to jump to in x17.
#define SAVE_AND_DISPATCH \
    "stp x29, x30, [sp, #-80]!\n .cfi_def_cfa_offset 80\n" \
    ".cfi_offset x29, -80\n .cfi_offset x30, -72\n" \
    "mov x29, sp\n" \
    "stp x0, x1, [sp, #16]\n stp x2, x3, [sp, #32]\n stp x4, x5, [sp, #48]\n stp x6, x7, [sp, #64]\n" \
    "mov x0, x10\n mov x1, x9\n add x2, sp, #16\n add x3, sp, #96\n ldr x4, [sp, #88]\n" \
    "bl rk_mpi_dispatch\n" \
    "mov x17, x1\n cbz x17, 1f\n" \
    "ldp x0, x1, [sp, #16]\n ldp x2, x3, [sp, #32]\n ldp x4, x5, [sp, #48]\n ldp x6, x7, [sp, #64]\n" \
    "1: ldp x29, x30, [sp], #80\n .cfi_def_cfa_offset 0\n .cfi_restore x29\n .cfi_restore x30\n" \
    "ret\n"
#define EXPORTED_BODY \
    "hint #34\n" \
    "stp x29, x30, [sp, #-16]!\n .cfi_def_cfa_offset 16\n" \
    ".cfi_offset x29, -16\n .cfi_offset x30, -8\n" \
    "mov x29, sp\n" \
    "adrp x9, 1f\n add x9, x9, :lo12:1f\n adrp x10, 2f\n add x10, x10, :lo12:2f\n" \
    "bl rk_mpi_save_arguments\n" \
    "ldp x29, x30, [sp], #16\n .cfi_def_cfa_offset 0\n .cfi_restore x29\n .cfi_restore x30\n" \
    "cbz x17, 3f\n br x17\n" \
    "3: ret\n"
#endif

#define ONE(name) "rk_export " #name "\n"
#define BOTH(name, ...) ONE(name) ONE(P##name)
#define ALONE(name, ...) ONE(name)
#define STANDARD(stem, ...) BOTH(MPI_##stem) BOTH(MPI_##stem##_c)
#define EXTENSION(stem, ...) BOTH(MPIX_##stem)
#define FORTRAN(stem) ONE(mpi_##stem##_) ONE(pmpi_##stem##_) ONE(ompi_##stem##_f)

// A symbol's version hides it from dlsym(), as in preload/intercept.c. Some are in two lists.
__asm__(
    ".pushsection .text\n"
    ".type rk_mpi_save_arguments, %function\n"
    "rk_mpi_save_arguments:\n .cfi_startproc\n" SAVE_AND_DISPATCH ".cfi_endproc\n"
    ".size rk_mpi_save_arguments, . - rk_mpi_save_arguments\n"

    ".macro rk_export name\n"
    ".ifndef \\name\n"
    ".globl \\name\n .type \\name, %function\n .symver \\name, \\name@RANKLE\n"
    "\\name:\n .cfi_startproc\n" EXPORTED_BODY ".cfi_endproc\n"
    ".size \\name, . - \\name\n"
    ".pushsection .rodata\n 1: .asciz \"\\name\"\n .popsection\n"
    ".pushsection .bss\n .balign 8\n 2: .zero 48\n .popsection\n"
    ".endif\n"
    ".endm\n"

    RK_MPI_SIGNATURES(STANDARD) RK_MORE_SIGNATURES(STANDARD) RK_EXTENSION_CALLS(EXTENSION)
    RK_C_SIGNATURES(BOTH) RK_UNCOVERED_CALLS(BOTH)
    RK_INTERNAL_SIGNATURES(ALONE) RK_UNCOVERED_INTERNALS(ALONE)
    RK_FORTRAN_NAMES(FORTRAN)
    ".popsection\n");
// clang-format on
