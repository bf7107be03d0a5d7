/* inspect_ops.h: how a back end is told to list frames, threads and libraries.
 *
 * A @thread is the debugger's id for one. What takes a list asks about all of it at once. */
#pragma once

#include "node/backend/libraries.h"
#include "node/backend/native_stack.h"
#include "node/target/snapshot.h"

/** What an expression in the place of a called function stands for. */
typedef struct {
    bool has_value;
    const char *function; /* The function that it is or points to, interned; or NULL. */
} RkCallee;

/** Where control goes from an instruction. Both are 0 for a return or an indirect jump. */
typedef struct {
    uint64_t address;
    uint64_t next;   /* The instruction after it, or 0 if it never goes on there. */
    uint64_t target; /* Of a direct jump, or 0. */
    bool is_call;
} RkInstruction;

struct RkInspectOps {
    /** Fills in each RkNativeStack of @stacks. Reads the symbols of the libraries on the way. */
    void (*list_frames)(const GPtrArray *stacks);
    /** Fills in each of @stacks with only the frame at its entry of @levels, however deep. */
    void (*read_frame)(const GPtrArray *stacks, const int *levels);
    /** Sets the entry of @pointers for each frame of @stack. Returns the thread pointer. */
    uint64_t (*read_stack_pointers)(const RkNativeStack *stack, uint64_t *pointers);

    /** Returns the kernel's id for @thread, or 0. */
    pid_t (*find_tid)(RkInferior *inferior, int thread);
    /** Returns the name that the program or the user has given @thread, or NULL. */
    char *(*read_thread_name)(RkInferior *inferior, int thread);
    /** Returns the thread that the kernel calls @tid, or @fallback. */
    int (*find_thread)(RkInferior *inferior, pid_t tid, int fallback);
    /** Adds the host threads of each of the paused @inferiors to its entry of @snapshots. */
    void (*copy_threads)(const GPtrArray *inferiors, const GPtrArray *snapshots);
    /** Waits until the debuggers of @inferiors have carried out all earlier commands. */
    void (*synchronise)(const GPtrArray *inferiors);

    /** Reads the symbols of @library, unless that has been done. Does not wait. */
    void (*read_symbols)(RkInferior *inferior, RkLibrary *library);
    /** Reads the symbols of all libraries of @inferiors. */
    void (*read_all_symbols)(const GPtrArray *inferiors);

    /* These look at the selected thread, and call no function of the program's. */

    /** Returns that of the frame at @level, or 0. */
    uint64_t (*read_stack_pointer)(RkInferior *inferior, int level);
    RkCallee (*evaluate_callee)(RkInferior *inferior, int level, const char *expression);
    /** Returns the address of @expression in the selected frame, or 0. */
    uint64_t (*find_address)(RkInferior *inferior, const char *expression);
    /** Tests whether @name is a Fortran array or string, whose subscripts look like arguments. */
    bool (*is_fortran_array)(RkInferior *inferior, const char *name);
    bool (*has_symbol)(RkInferior *inferior, const char *name);
    /** Returns the RkInstructions in about 128 bytes from @address on. */
    GArray *(*list_instructions)(RkInferior *inferior, uint64_t address);
};
