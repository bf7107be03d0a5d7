/* patch_layout.h: a jump that stands in for one of gdb's breakpoints, and how the agent orders one.
 *
 * The jump leads to a trampoline: a filter, and then copies of the instructions that the jump has
 * overwritten. The filter passes the hits that are of no interest, and sends the others to the
 * trampoline's slot, where gdb's int3 lies. gdb's library (in_gdb/) writes the jump, and hides it
 * all, so that gdb sees the original code with an ordinary breakpoint. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    RK_MAX_PATCHES = 1024,
    RK_MAX_ARENAS = 64,
    RK_ARENA_BYTES = 1 << 20, /* An arena is a mapping for trampolines, near the code. */
    RK_MAX_TRAMPOLINE_BYTES = 16384,
    RK_MAX_SPAN_BYTES = 10,
    RK_MAX_MOVED = 18,

    /* A filter keeps its data this far below the stack pointer, past the ABI's red zone. */
    RK_FILTER_FRAME_BYTES = 1024,

    RK_MAX_FAULTED = 64,
    RK_PASS_STRIPES = 128,
    RK_TRACE_RING_WORDS = 1 << 18,
    RK_MAX_TRACED_VALUES = 32, /* At one site. */
};

/** Bytes of the program's code that a patch overwrites. */
typedef struct {
    uint64_t address;
    uint8_t size, original[RK_MAX_SPAN_BYTES], patched[RK_MAX_SPAN_BYTES];
} RkPatchSpan;

typedef struct {
    uint64_t original, copy;
} RkMovedInstruction;

typedef struct {
    /* Where there is no room for a whole jump, the site gets a short one. That leads to the relay,
     * a whole jump for which other instructions nearby have been moved away. */
    RkPatchSpan at_site, at_relay;
    uint64_t relay; /* 0 if there is none. */

    /* The trampoline. Its filter ends at the first copy. */
    uint64_t start, end;
    uint64_t entry;     /* Where the jump leads. */
    uint64_t body;      /* From here on the filter's frame is complete. */
    uint64_t undecided; /* Goes from the body to the slot. */
    uint64_t slot;

    /* The site's instruction comes first. A run of them ends with the next instruction that has
     * not moved, whose "copy" is a jump to it. */
    RkMovedInstruction moved[RK_MAX_MOVED];
    uint64_t n_moved;
} RkPatch;

/** The memory that a process shares with its gdb and its agent, for the filters. */
typedef struct {
    /* A robust mutex that gdb holds, so that the kernel marks it when gdb dies. Then no filter is
     * run any more, since nobody would catch its faults. */
    pthread_mutex_t gdb_lives;

    /* No hit is passed in a frame whose CFA is in this range. While gdb makes a step, it may have a
     * breakpoint of its own at the site. */
    uint64_t guard_start, guard_bytes;

    /* The threads that are stopped by a fault of a site's own instruction. gdb takes that for a hit
     * of its breakpoint, which the filter has passed already. */
    _Atomic pid_t faulted[RK_MAX_FAULTED];

    _Alignas(64) _Atomic uint64_t ring_head; /* These two count words from the beginning. */
    _Alignas(64) _Atomic uint64_t ring_tail;
    _Alignas(64) _Atomic int64_t to_ignore[RK_MAX_PATCHES];

    /* How many hits each filter has passed. The stripe is chosen by the stack pointer, so that
     * threads need no lock. */
    uint64_t passes[RK_PASS_STRIPES][RK_MAX_PATCHES];

    /* A record is a tag that is not 0, and then the values. One that begins near the end of the
     * ring runs on past it. */
    _Atomic uint64_t ring[RK_TRACE_RING_WORDS + RK_MAX_TRACED_VALUES];
} RkFilterBlock;

/** gdb writes an RkPatchOrder to this address, where no memory can be, and reads an RkPatchReply.
 */
#define RK_PATCH_PORT UINT64_C(0x524b000000000000)

typedef enum {
    RK_PATCH_OPEN,       /* Gives the process an RkFilterBlock, unless it has one. */
    RK_PATCH_MAP_ARENA,  /* At the order's address. */
    RK_PATCH_ADD,        /* The order's patch. Its trampoline follows the order. */
    RK_PATCH_REMOVE_ALL, /* Takes out the jumps. */
} RkPatchVerb;

typedef struct {
    uint64_t verb, address;
    RkPatch patch;
} RkPatchOrder;

typedef enum {
    RK_PATCH_REFUSED,
    RK_PATCH_DONE,
    RK_PATCH_NOT_NOW, /* It may succeed at another stop. */
} RkPatchStatus;

typedef struct {
    uint64_t status;
    uint64_t block;  /* Its address in the process. */
    uint64_t serial; /* Differs once the process has another block, as after exec. */
    pid_t gdb;       /* Has the block open as @fd. */
    int fd;
} RkPatchReply;
