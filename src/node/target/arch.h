/* arch.h: all that depends on the processor. Each one has its own arch_*.c. */
#pragma once

#include "common/rank_interface/detour.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>
#include <sys/user.h>

#define RK_N_REGISTERS 32

/** The general registers of one frame, by their DWARF numbers. */
typedef struct {
    uint64_t pc;
    uint64_t value[RK_N_REGISTERS];
    uint32_t known; /* One bit per register. */

    /* Of the innermost frame only. */
    long system_call;        /* The one that the thread is in, or -1. */
    uint64_t thread_pointer; /* Its pthread_t; 0 where the general registers do not hold it. */
} RkRegisters;

typedef struct {
    const char *name;
    uint16_t elf_machine;
    unsigned n_registers;
    unsigned stack_pointer, frame_pointer;
    int link_register;     /* -1 where a call pushes the return address. */
    uint32_t callee_saved; /* One bit per register. */
    unsigned n_arguments;
    uint8_t arguments[8];            /* The registers of the first integer arguments. */
    const char *argument_names[2];   /* gdb's, for the first two. */
    const char *thread_pointer_name; /* And for the one with its pthread_t. */
    uint64_t code_mask;              /* Clears what a return address carries besides the address. */
    const char *kernel_registers; /* gdb's names for the words of user_regs_struct, in order; eflags
                                     is none that gdb can cast, and has a stand-in. */
    uint64_t red_zone;            /* Bytes below the stack pointer that a leaf function may use. */
    uint64_t system_call_bytes;   /* The length of the instruction that makes a system call. */
    bool unwinds_from_stack_alone; /* Given only the sp and pc, since calls push their return. */
} RkArch;

extern const RkArch rk_arch;

/** The machine code of RK_DETOUR_CODE. */
extern const uint8_t rk_arch_detour_code[RK_DETOUR_CODE_BYTES];

/** Converts the kernel's NT_PRSTATUS register set. */
RkRegisters rk_registers_from_kernel(const struct user_regs_struct *kernel);

/** Converts what a signal handler is given. */
RkRegisters rk_registers_from_context(const mcontext_t *context);

/** Returns argument @index, from 0 to 3, of the system call that the thread is in. */
uint64_t rk_registers_call_argument(const RkRegisters *registers, unsigned index);

typedef struct {
    long number;
    uint64_t arguments[6];
    int64_t result; /* An error is a negative errno. */
} RkSystemCall;

/**
 * Reads the system call that a stopped thread is in, or is returning from. Returns false if there
 * is none, and always on AArch64, where the result has replaced the first argument.
 */
bool rk_system_call_from_kernel(const struct user_regs_struct *kernel, RkSystemCall *call);

/** The reverse. With the number -1 the thread is in no call, and the kernel restarts nothing. */
void rk_system_call_to_kernel(const RkSystemCall *call, struct user_regs_struct *kernel);

/** Returns the few registers that are known of a thread that sleeps in @call. */
RkRegisters rk_registers_from_call(const RkSystemCall *call, uint64_t sp, uint64_t pc);

/** Makes a stopped thread go on at @pc, with the stack pointer @sp. */
void rk_arch_jump(struct user_regs_struct *kernel, uint64_t pc, uint64_t sp);

/**
 * Takes a stopped thread out of its system call as the kernel would if no signal handler ran: one
 * that is to be restarted is put back before its instruction.
 */
void rk_arch_leave_call(struct user_regs_struct *kernel);

/** Returns the ucontext_t's address if the thread is about to start a signal handler, or 0. */
uint64_t rk_arch_find_handler_context(const struct user_regs_struct *kernel);

/**
 * Tests whether a stopped thread is right after the instruction of its system call. If the kernel
 * has moved it to restart the call or to run a signal handler, what looks like the result is not.
 */
bool rk_arch_is_after_call(const struct user_regs_struct *kernel);

/** Does rk_arch_jump() as if the thread had made its system call from the instruction before @pc.
 */
void rk_arch_move_call(struct user_regs_struct *kernel, uint64_t pc, uint64_t sp);

/** Reads the code of a process. */
typedef bool (*RkCodeReader)(uint64_t address, void *buffer, size_t size, void *data);

/**
 * Returns the address of the pointer through which the call that returns to @pc went to another
 * library, or 0.
 */
uint64_t rk_arch_find_import(uint64_t pc, RkCodeReader read, void *data);

/** Returns the address that the call that returns to @pc names in its instruction, or 0. */
uint64_t rk_arch_find_direct_callee(uint64_t pc, RkCodeReader read, void *data);

/** Returns where the @size bytes of code at @start lead, if they are nothing but a jump; or 0. */
uint64_t rk_arch_follow_lone_jump(uint64_t start, uint64_t size, RkCodeReader read, void *data);

/**
 * Tests whether @pc follows a system call instruction. x86-64 leaves such a pc in a register, and a
 * saved copy of that register looks like a return address.
 */
bool rk_arch_follows_system_call(uint64_t pc, RkCodeReader read, void *data);

/**
 * Tests whether the instruction before @pc sets the frame pointer. If so, *@size is the least that
 * the stack pointer lies below it once the prologue has ended.
 */
bool rk_arch_read_frame_size(uint64_t pc, RkCodeReader read, void *data, uint64_t *size);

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
