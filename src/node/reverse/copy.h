/* copy.h: one traced process of a replay: the rank itself, or a fork of it.
 *
 * Between calls of these functions the process is stopped between two instructions, and outside any
 * system call. Waits block, since the stub has nothing else to do. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

enum {
    RK_PAGE_BYTES = 4096,
    RK_RED_ZONE_BYTES = 128,
    RK_SYSCALL_BYTES = 2,
    RK_N_DEBUG_REGISTERS = 4,

    /* Where things are in an area: memory that the stub adds to the rank before any checkpoint. */
    RK_AREA_SYSCALL = 0,
    RK_AREA_LAUNCH = 64,
    RK_AREA_TRAMPOLINE = 512,
    RK_AREA_DATA = RK_PAGE_BYTES,
    RK_AREA_TEXT = 2 * RK_PAGE_BYTES,
    RK_AREA_BYTES = 3 * RK_PAGE_BYTES,
    RK_N_AREAS = 2, /* One among the libraries, and one within a jump of the program. */
};

typedef struct user_regs_struct RkUserRegisters;

typedef struct RkCopy {
    pid_t pid;
    int memory;
    struct RkCopy *rank; /* The process that was attached to, and the parent of all forks. */
    uint64_t areas[RK_N_AREAS];
    RkUserRegisters registers;
    uint64_t n_calls;      /* The system calls that it has made since the attach. */
    uint64_t cycles;       /* What rdtsc has last given it; see clocks.h. */
    siginfo_t signal;      /* To be delivered when it is resumed, unless si_signo is 0. */
    uint64_t own_signals;  /* Those that it has sent to itself and yet to get; bit N - 1 is N. */
    int64_t slice_ns;      /* If set, its next free run ends after this long. */
    bool is_due;           /* A SIGSTOP has come: its slice is over, or the stub wants it. */
    bool is_at_float_trap; /* Its next instruction has been returned as one; see floats.h. */
    unsigned unmasked_exceptions; /* Only the rank's counts. */
    bool has_ended;
    int status; /* Of its last stop or its end, as waitpid() gives it. */
    uint64_t watched[RK_N_DEBUG_REGISTERS], debug_control;
} RkCopy;

/** Attaches to the rank @pid, and adds the areas. The rank dies with the caller from then on. */
RkCopy *rk_copy_attach(pid_t pid, GError **error);

/** Forks @copy, without its pending signal. Returns NULL if the kernel refuses. */
RkCopy *rk_copy_fork(RkCopy *copy);

/** Frees @copy, which may be NULL. A fork is killed. */
void rk_copy_free(RkCopy *copy);

bool rk_copy_read(const RkCopy *copy, uint64_t address, void *bytes, size_t size);
bool rk_copy_write(const RkCopy *copy, uint64_t address, const void *bytes, size_t size);

/** Gives @copy->registers to the kernel. */
void rk_copy_store_registers(RkCopy *copy);

/** Returns the floating-point and vector registers of the thread @tid, as XSAVE lays them out. */
GByteArray *rk_read_vectors(pid_t tid);
bool rk_write_vectors(pid_t tid, const GByteArray *vectors);
bool rk_vectors_are_equal(const GByteArray *vectors, const GByteArray *others);

/** Resumes @copy by the ptrace @request, and delivers its pending signal. */
void rk_copy_resume(RkCopy *copy, int request);

/**
 * Waits for @copy to stop or end, and reads its status and registers. Returns false if a signal of
 * the stub's own has come first.
 */
bool rk_copy_try_wait(RkCopy *copy);

/** Has @copy make a system call, and puts its registers back. Returns the kernel's result. */
int64_t rk_copy_call(RkCopy *copy, long number, const uint64_t arguments[6]);

/** If @copy is stopped in a system call that is to be restarted, puts it back before that. */
bool rk_copy_rewind_call(RkCopy *copy);

/** Sends the signal @number to @copy. */
void rk_copy_send(const RkCopy *copy, int number);

/** Tests whether @address is in one of the areas. */
bool rk_copy_is_in_area(const RkCopy *copy, uint64_t address);

/** Returns the processor time that @copy has used. */
int64_t rk_copy_cpu_ns(const RkCopy *copy);

static inline uint64_t rk_signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCopy, rk_copy_free)
