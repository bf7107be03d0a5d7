/* filter_frame.h: where a filter keeps the program's state and its own. */
#pragma once

#include "node/patcher/assembler.h"
#include "node/recovery/patch_layout.h"

#define RK_MAX_SPILLS 32

/** What lies at the stack pointer while a filter runs. */
typedef struct {
    uint64_t rax, rcx, rdx, flags;
    /* The floating-point state. It is restored only if it has been used. */
    uint32_t mxcsr, other_mxcsr;
    uint64_t has_used_fpu;
    uint64_t xmm[2][2];
    uint64_t spills[RK_MAX_SPILLS];
    uint64_t holds[RK_MAX_TRACED_VALUES], traced[RK_MAX_TRACED_VALUES];
    uint8_t red_zone[128];
} RkFilterFrame;

G_STATIC_ASSERT(sizeof(RkFilterFrame) <= RK_FILTER_FRAME_BYTES);

/** An operand for @member of the frame. */
#define RK_IN_FRAME(member)                                                                        \
    rk_memory(ZYDIS_REGISTER_RSP, offsetof(RkFilterFrame, member),                                 \
              sizeof((RkFilterFrame *)NULL)->member)

#define RK_RAX rk_register(ZYDIS_REGISTER_RAX)
#define RK_RCX rk_register(ZYDIS_REGISTER_RCX)
