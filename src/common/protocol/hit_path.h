/* hit_path.h: where a breakpoint's condition, ignore count or trace is dealt with, and why. */
#pragma once

#include "common/model/schema.h"

typedef enum {
    RK_PATH_PLAIN,   /* Every hit stops the rank, or this is not known yet. */
    RK_PATH_IN_RANK, /* By code in the rank, at full speed. */
    RK_PATH_PARTLY,  /* The same for some hits, such as those for which `a` fails in `a && f()`. */
    RK_PATH_BY_TRAP, /* The rank traps at each pass, and the debugger decides. */
} RkPathKind;

typedef enum {
    RK_TRAP_NO_REASON,
    RK_TRAP_SYNTAX,        /* detail: the rest of the expression, from where it is not understood */
    RK_TRAP_CALL,          /* detail: the function */
    RK_TRAP_NAME,          /* detail: a name that is no variable or constant of the program */
    RK_TRAP_OPTIMISED_OUT, /* detail: the operand */
    RK_TRAP_TYPE,          /* detail: the operand */
    RK_TRAP_TOO_LONG,
    RK_TRAP_NO_DEBUG_INFO,
    RK_TRAP_NO_ROOM, /* For a jump among the instructions. */
    RK_TRAP_REFUSED, /* The process could not be patched. */
    RK_TRAP_PLATFORM,
    RK_TRAP_NO_DECODER, /* Rankle was built without Zydis. */
    RK_TRAP_SHARED,     /* Another breakpoint at the same address needs the trap. */
    RK_TRAP_DPRINTF,
    RK_TRAP_RADIX,
    RK_TRAP_WATCHPOINT, /* gdb may have a breakpoint there, for the end of a watchpoint's scope. */
    RK_TRAP_THREAD_NAME,
    RK_TRAP_THREAD_ID, /* The C library does not keep it where glibc does. */
} RkTrapReason;

typedef struct {
    RkPathKind kind;
    RkTrapReason reason; /* For RK_PATH_PARTLY and RK_PATH_BY_TRAP. */
    char *detail;
} RkHitPath;

extern const RkSchema rk_hit_path_schema;

static inline void rk_hit_path_clear(RkHitPath *path)
{
    rk_schema_clear(&rk_hit_path_schema, path);
    *path = (RkHitPath){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkHitPath, rk_hit_path_clear)
