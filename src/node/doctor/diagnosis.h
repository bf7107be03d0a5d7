/* diagnosis.h: whether a breakpoint can be hit in what is loaded, and if not, why. */
#pragma once

#include "common/model/diagnostic.h"
#include "node/doctor/paths.h"

typedef struct {
    RkBinaryCache *binary_cache;
    const GPtrArray *binaries; /* Those that are loaded. */
    const char *folder;        /* Where the user works, and other builds are looked for. */
    bool is_debugged;          /* The debugger applies the remedies that it can. */
    bool has_ended;            /* So nothing more will be loaded. */
} RkDiagnosisInput;

typedef struct {
    RkLocation location; /* With the file as the binaries know it. */
    RkMove move;
    const RkBinary *binary; /* The one with the best lookup; NULL if none has the location. */
    const RkLocationLookup *lookup;
} RkDiagnosis;

/** Appends an RkDiagnostic for all that keeps a breakpoint at @location from being hit there. */
RkDiagnosis rk_diagnose(const RkDiagnosisInput *input, RkLocation location, GPtrArray *diagnostics);
