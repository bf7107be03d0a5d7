/* defect.h: one entry of a checker's log, as its reader builds it. */
#pragma once

#include "common/model/float_hit.h"
#include "common/model/frame.h"
#include "common/model/heap_facts.h"

/** The label of the host's stack at a kernel's launch. */
#define RK_LAUNCH_LABEL "The kernel was launched at"

/** What the rules on noise need to know of a kind. */
typedef enum {
    RK_DEFECT_OTHER,
    RK_DEFECT_LEAK,
    RK_DEFECT_GROWTH,    /* Of blocks that may still be reachable. */
    RK_DEFECT_ACCESS,    /* Of memory that is not, or no longer, there. */
    RK_DEFECT_UNDEFINED, /* The use of a value that was never set. */
    RK_DEFECT_RACE,
    RK_DEFECT_LOCKING,
    RK_DEFECT_PROBE,     /* A query to the GPU's runtime has failed, which is a normal answer. */
    RK_DEFECT_AFTERMATH, /* It follows from an error on the GPU that is already reported. */
    RK_DEFECT_MEANT,     /* A library has made a NaN or an infinity on purpose. */
} RkDefectClass;

typedef struct {
    char *label;      /* The checker's words. NULL for the defect's own stack. */
    const char *role; /* See RkFindingStack. */
    GArray *frames;   /* RkFrame, innermost first, with the module's whole path. */
} RkLogStack;

/** Texts that hold addresses or sizes are owned, not interned, so that they do not pile up. */
typedef struct {
    const char *tool, *kind; /* Interned. */
    RkDefectClass class;
    GString *message;
    int64_t count;
    RkHeapFacts *heap; /* As in RkFinding, and owned. */
    GPtrArray *stacks; /* RkLogStack; its own comes first. */
    bool is_of_gpu; /* It is compute-sanitizer's or gpu-api's, whose frames may have no module. */
    bool may_be_inherited;  /* It is a leak in a child, which has its parent's leaks too. */
    RkFloatHit *arithmetic; /* As in RkFinding, and owned. */
    int64_t first_us;
    bool may_be_unused; /* The optimiser may have made this NaN ahead of its guard. */
    bool lacks_line;    /* Its instruction has none, so its first frame has that of the function. */
} RkDefect;

/** Returns a defect that occurred once, and whose own stack is empty. */
RkDefect *rk_defect_new(const char *tool, const char *kind, RkDefectClass class);
void rk_defect_free(RkDefect *defect);

/** Begins a related stack, whose role follows from its @label. */
void rk_defect_add_stack(RkDefect *defect, const char *label);

/** Returns the frames of the stack that was begun last. */
GArray *rk_defect_frames(const RkDefect *defect);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkDefect, rk_defect_free)
