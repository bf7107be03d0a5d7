/* frame_rules.h: how to get from a frame to its caller, read from the loaded .eh_frame.
 *
 * libgcc's unwinder is of no use here: it takes microseconds for each frame, aborts on what it does
 * not know, and loading it could change which copy of libgcc_s the program gets. */
#pragma once

#include <stdint.h>

typedef enum {
    RK_BASE_UNKNOWN, /* The frame is the outermost, or its rule is not of the simple form. */
    RK_BASE_SP,
    RK_BASE_FP,
} RkFrameBase;

/** The caller's stack pointer is @base plus @size. The other offsets are from that. */
typedef struct {
    int32_t size;
    int32_t return_at;
    int32_t fp_at; /* 0 if the frame pointer still holds the caller's value. */
    uint8_t base;  /* RkFrameBase */
} RkFrameRule;

/** Returns the rule of the frame that @return_address is in. Slow: remember the result. */
RkFrameRule rk_frame_rule_find(uintptr_t return_address);
