/* handler.h: the code that is copied into the recovery area, and runs there after gdb has died.
 * Tracers call some of it in place. */
#pragma once

#include "node/recovery/layout.h"

#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** The linker's names for the bounds of that code. */
extern const uint8_t __start_rankle_handler[], __stop_rankle_handler[];

/** The handler of SIGTRAP. It takes gdb's breakpoints out, and repairs the calling thread. */
void rk_handler_take_trap(int number, siginfo_t *info, void *context);

/** The handler of SIGFPE. It masks the exceptions that a catchpoint has unmasked. */
void rk_handler_take_float_trap(int number, siginfo_t *info, void *context);

/** Their sa_restorer. */
void rk_handler_return(void);

/** Tests whether two words of code differ only by breakpoints. */
bool rk_handler_is_same_code(uint64_t saved, uint64_t current);

/** Takes the breakpoints that the area at @area records out of @memory, an open /proc/PID/mem. */
void rk_handler_restore_code(int memory, uint64_t area);

/**
 * Moves @checkpoint, of a thread that has stopped before or after the instruction of @step, back
 * to the original code. @stack_top is the word at its stack pointer.
 */
void rk_handler_end_step(const RkDisplacedStep *step, uint64_t stack_top, RkCheckpoint *checkpoint);

#pragma GCC visibility pop
