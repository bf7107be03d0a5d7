/* traps.h: breakpoints and watchpoints. They are in a process only while that runs. */
#pragma once

#include "node/reverse/copy.h"

enum {
    /* One debug register is kept for finding a moment at which a watchpoint was hit before. */
    RK_MAX_USER_WATCHES = RK_N_DEBUG_REGISTERS - 1,
};

/** What one debug register watches. */
typedef struct {
    uint64_t address; /* A multiple of the size. */
    uint8_t size;
    bool is_for_access; /* Otherwise only a write that changes the bytes is a hit. */
} RkWatchedWord;

typedef struct {
    GArray *breakpoints; /* Their uint64_t addresses. */
    RkWatchedWord watches[RK_N_DEBUG_REGISTERS];
    size_t n_watches;
    unsigned exceptions; /* The RkFloatExceptions that are caught. */
    /* If set, a breakpoint is left out where the code is not that of this process. In the past, the
     * addresses of a library may have held data. */
    const RkCopy *reference;
} RkTraps;

RkTraps rk_traps_new(void);
RkTraps rk_traps_copy(const RkTraps *traps);
void rk_traps_clear(RkTraps *traps);

bool rk_traps_has_breakpoint(const RkTraps *traps, uint64_t address);
void rk_traps_remove_breakpoint(RkTraps *traps, uint64_t address);

/** Adds the user's watchpoint. Returns false, and adds nothing, if the registers do not suffice. */
bool rk_traps_add_watch(RkTraps *traps, uint64_t address, uint64_t size, bool is_for_access);
void rk_traps_remove_watch(RkTraps *traps, uint64_t address, uint64_t size, bool is_for_access);

/** Writes an int3 at each breakpoint. Returns what rk_traps_restore_code() needs, and frees. */
GArray *rk_traps_write_code(const RkTraps *traps, const RkCopy *copy);
void rk_traps_restore_code(GArray *saved, const RkCopy *copy);

/** Sets the debug registers of the thread @tid. @watched and *@control are what they hold. */
bool rk_traps_set_debug_registers(const RkTraps *traps, pid_t tid, uint64_t *watched,
                                  uint64_t *control);

/** Returns the watches that have stopped @tid, with bit N for number N. */
unsigned rk_traps_read_hits(pid_t tid);

/** Reads the watched bytes into @values. Returns the watches for which those have changed. */
unsigned rk_traps_read_values(const RkTraps *traps, const RkCopy *copy, uint64_t *values);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkTraps, rk_traps_clear)
