/* frame_state.h: one machine frame of a snapshot, as the DWARF of its variables sees it: finds
 * where a variable is, and reads its bytes. */
#pragma once

#include "node/symbols/scope.h"
#include "node/symbols/unwind.h"

typedef struct {
    const RkSnapshot *snapshot;
    const RkMachineFrame *frames; /* This frame, and then its callers. */
    size_t n_frames;
    const RkVectorRegisters *vectors; /* NULL if they are unknown, as in a frame that has called. */

    Dwarf_Die function;
    uint64_t address; /* Of the instruction in progress, as the DWARF has it. */
    uint64_t bias;    /* From the DWARF's addresses to the process's. */
    RkRegisters registers;
    uint64_t cfa;        /* 0 if unknown. */
    bool is_in_prologue; /* The arguments may not have reached their places on the stack. */
    unsigned nesting;    /* Of expressions that refer to other variables. */

    /* Set when a read has failed because the memory was not copied during the pause. */
    bool has_missed_memory;
} RkFrameState;

/** Where a value is. */
typedef struct {
    bool is_in_memory;
    uint64_t address;
    uint8_t bytes[64]; /* Otherwise the value itself, */
    size_t size;       /* as far as it is known from its start. */
} RkObject;

/** Fails if @frames[0] has no DWARF. The arguments must outlive @state, which owns nothing. */
bool rk_frame_state_init(RkFrameState *state, const RkSnapshot *snapshot,
                         const RkMachineFrame *frames, size_t n_frames);

/** Finds the value of @variable. Fails if the compiler has not kept it. */
bool rk_frame_state_locate(RkFrameState *state, Dwarf_Die *variable, RkObject *object);

/** Reads @size bytes from the start of @object, as they were at the moment of the stack. */
bool rk_frame_state_read(RkFrameState *state, const RkObject *object, void *buffer, size_t size);

/**
 * Computes the attribute @name of @die, such as an array's bound, for the object at the address
 * @object. It may be a constant, an expression or a variable.
 */
bool rk_frame_state_compute(RkFrameState *state, Dwarf_Die *die, unsigned name, uint64_t object,
                            int64_t *value);

/** Finds the object that the attribute @name of @die locates. */
bool rk_frame_state_locate_by(RkFrameState *state, Dwarf_Die *die, unsigned name, RkObject *object);

/** Returns the part of @object that begins at @offset. */
RkObject rk_object_skip(const RkObject *object, uint64_t offset);
