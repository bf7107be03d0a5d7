/* stack_frame.h: which function's frame holds an address of the calling thread's stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t cfa;  /* Where it ends. No local variable goes past that. */
    const char *pc; /* The return address of the call that it is in. */
} RkStackFrame;

/** Finds the frame of the calling thread that holds @address. */
bool rk_stack_frame_find(uintptr_t address, RkStackFrame *frame);
