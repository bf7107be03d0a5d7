/* detour.h: has a stopped thread make another system call in place of the one that was interrupted.
 *
 * This is how a call is restarted with other arguments: the code of common/rank_interface/detour.h
 * then gives the program its registers back. All functions change only @kernel, which holds the
 * thread's registers, and the unused part of its stack. The caller writes the registers.
 * A stack may be a coroutine's, so a detour must need less of it than a signal frame: 1 KiB. */
#pragma once

#include "node/target/arch.h"

#include <sys/types.h>

/** What the thread's own call returns after the detour. */
typedef enum {
    RK_DETOUR_REPLACE, /* The detour's result. */
    RK_DETOUR_ADD,     /* The count that it had, plus the detour's count. An error adds nothing. */
    RK_DETOUR_REPEAT,  /* The detour's count if it has one, or else the count that it had. */
    RK_DETOUR_WAIT,    /* The count that it had. */
    RK_DETOUR_PREPARE, /* It is made again. If the detour fails, it returns EINTR. */
    RK_DETOUR_POLL,    /* It is made again if the detour finds a descriptor ready. */
} RkDetourKind;

typedef struct {
    RkDetourKind kind;
    RkSystemCall call; /* Its result is not used. */
    const void *data;  /* What the call's arguments point to, or NULL. */
    size_t size;
    int64_t expired_result; /* What RK_DETOUR_POLL returns if no descriptor became ready. */
    RkCallOrigin origin;    /* Of the thread's own call, for rk_detour_end(). */
} RkDetour;

/** Returns the address in the process at which a detour's data of @size bytes will lie. */
uint64_t rk_detour_locate_data(const struct user_regs_struct *kernel, size_t size);

/**
 * Sends a thread of @pid on @detour, from a stop for a signal or an RK_STOP_INTERRUPT. @code is the
 * address of the preload library's copy of the code. With 0, a copy is put into the vDSO.
 *
 * Returns: false if the stack or the vDSO has no room.
 */
bool rk_detour_begin(pid_t pid, struct user_regs_struct *kernel, uint64_t code,
                     const RkDetour *detour);

/**
 * Begins a detour that reads the option @option of the socket in the call's first argument, and
 * then makes the call again. Returns the address of the value, of up to 16 bytes; or 0.
 */
uint64_t rk_detour_read_socket_option(pid_t pid, struct user_regs_struct *kernel, uint64_t code,
                                      int option);

/**
 * If the thread is in a detour's call or returning from it, takes it back to the end of its own
 * call, with the result so far. Then it sets *@origin, unless that is NULL, and returns true.
 */
bool rk_detour_end(pid_t pid, struct user_regs_struct *kernel, RkCallOrigin *origin);

/** If @registers are those of a thread in a detour's call, gives them its own sp and pc. */
void rk_detour_unwind(pid_t pid, RkRegisters *registers);
