/* vdso.h: the unused end of a process's vDSO, as a place for a few instructions. A tracer can write
 * them there with no system call by the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RK_VDSO_SLOT_BYTES 64

/** Counted from the end. */
typedef enum {
    RK_VDSO_INJECTION = 1,
    RK_VDSO_DETOUR,
} RkVdsoSlot;

/** Returns the address of @slot in the process of @tid, or 0 if that has no vDSO. */
uint64_t rk_vdso_find(pid_t tid, RkVdsoSlot slot);

/** Tests whether the slot at @address of @memory, an open /proc/PID/mem, has @code. */
bool rk_vdso_has(int memory, uint64_t address, const uint8_t code[RK_VDSO_SLOT_BYTES]);

/** Puts @code into that slot. Fails if the kernel uses the slot itself. */
bool rk_vdso_store(int memory, uint64_t address, const uint8_t code[RK_VDSO_SLOT_BYTES]);

/** Takes @code out of that slot, if it is there. */
void rk_vdso_erase(int memory, uint64_t address, const uint8_t code[RK_VDSO_SLOT_BYTES]);
