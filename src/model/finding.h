/* finding.h: what an examination turns up: defects, and plain facts. Strings are interned. */
#pragma once

#include "model/json_fields.h"

typedef struct {
    const char *tool, *kind;
    const char *message, *remedy; /* Sentences. The remedy may be NULL. */
    const char *module;           /* The path of the program or library at fault, or NULL. */
} RkFinding;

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

extern const RkField rk_finding_fields[], rk_build_fields[], rk_fact_fields[];
