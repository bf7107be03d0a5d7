/* diagnosis.h: whether a breakpoint can be hit in what is loaded, and if not, why. */
#pragma once

#include "node/doctor/paths.h"

typedef struct {
    RkBinaryCache *binary_cache;
    const GPtrArray *binaries; /* Those that are loaded. */
    const char *folder;        /* Where the user works, and other builds are looked for. */
    bool is_debugged;          /* The debugger applies the cures that it can. */
    bool has_ended;            /* So nothing more will be loaded. */
} RkDiagnosisInput;

typedef struct {
    RkLocation location; /* With the file as the binaries know it. */
    RkMove move;
    const RkBinary *binary; /* One that has the best spot; NULL if that is absent. */
    const RkLocationLookup *lookup;
} RkDiagnosis;

/** Appends to @findings what stands in the way of a breakpoint at @location, or may surprise. */
RkDiagnosis rk_diagnose(const RkDiagnosisInput *input, RkLocation location, GArray *findings);
