/* finding.h: what an examination turns up: defects, and plain facts. Strings are interned. */
#pragma once

#include "common/model/float_hit.h"
#include "common/model/frame.h"
#include "common/model/heap_facts.h"

/** One of the stacks that a checker gives for a defect. */
typedef struct {
    const char *role;  /* "access", "allocated", "freed" or "origin"; else NULL. */
    const char *label; /* The checker's words for it. NULL for the defect's own stack. */
    GArray *frames;    /* RkFrame, outermost first. */
    RkFrame place;     /* The innermost frame in the user's code, or the best there is. */
} RkFindingStack;

typedef struct {
    const char *tool, *kind;
    const char *message, *remedy; /* Sentences. The remedy may be NULL. */
    const char *module;           /* The path of the program or library at fault, or NULL. */

    /* Only from a checker. */
    RkRankSet *ranks;
    int64_t count; /* Over all ranks; for a leak, its blocks. */
    bool leak;
    RkHeapFacts *heap; /* Only from the tool heap. */
    const char *noise; /* Why it is not held against the program, or NULL. */
    GArray *traces;    /* RkFindingStack; its own comes first. */

    /* Only from the tool nan. */
    RkFloatHit *arithmetic;
    int64_t first_us; /* When any rank first had it, since 1970. */
} RkFinding;

/** These return empty arrays that free what their elements own. */
GArray *rk_findings_new(void);
GArray *rk_traces_new(void);

static inline RkFindingStack *rk_traces_at(const GArray *traces, size_t index)
{
    return &g_array_index(traces, RkFindingStack, index);
}

json_t *rk_findings_to_json(const GArray *findings);

/** An RkJsonReader that appends to an array from rk_findings_new(). */
bool rk_finding_read(const json_t *json, void *findings, GError **error);

/** How one program or library was built. */
typedef struct {
    const char *path;
    const char *debug_info;   /* "full", "lines", "partial" or "none". */
    const char *optimisation; /* Such as "-O0 -O2" or "optimised"; NULL if unknown. */
    const char *cuda;         /* "-G", "-lineinfo" or "neither"; NULL without device code. */
    bool system;              /* It is not the user's to rebuild. */
} RkBuild;

typedef struct {
    const char *name, *value;
} RkFact;

extern const RkField rk_build_fields[], rk_fact_fields[];
