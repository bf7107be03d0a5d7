/* modules.h: what gpu-api knows of the program and of each library. A module is never freed, so
 * readers need no lock. */
#pragma once

#include "rank/gpu_api/functions.h"

#include <sys/stat.h>

typedef struct RkVariables RkVariables;

/** A function whose calls are passed on to @target. */
typedef struct {
    const RkGpuFunction *function;
    void *target;
} RkHook;

/** A runtime that is linked into a module, and has been patched. */
typedef struct {
    RkHook hooks[RK_GPU_N_FUNCTIONS]; /* Those that it lacks have no target. */
    void *name_cuda_error, *name_hip_error;
    uintptr_t arena;            /* The trampolines, where the targets are. */
    const uint8_t *first_patch; /* With its first byte. A library that is loaded anew lacks it. */
    uint8_t first_byte;
} RkStaticRuntime;

typedef struct RkModule {
    struct RkModule *older;
    char *name; /* As the loader has it; empty for the program. */
    char *path;
    struct stat file; /* As it was when it was loaded. */
    uintptr_t bias, start, end;
    _Atomic bool is_loaded;
    unsigned long first_listed, last_listed; /* See loading.c. */

    /* The code of a runtime or of a vendor's library. What that calls is its own affair. */
    uintptr_t vendor_start, vendor_end;
    RkStaticRuntime *runtime; /* May be NULL. */

    /* These are filled in on first use. */
    void *_Atomic targets[RK_GPU_N_FUNCTIONS]; /* What its calls would reach without gpu-api. */
    RkVariables *_Atomic variables;
} RkModule;

/** Returns the latest module, which leads to all the others; or NULL. */
RkModule *rk_modules_latest(void);

/** Only one thread may add at a time. */
void rk_modules_add(RkModule *module);

/** Returns the loaded module that holds @address, in its own range or in its arena; or NULL. */
RkModule *rk_modules_find(const void *address);

/** Asks the loader, since an unloading is noticed only at the next loading. @module may be NULL. */
bool rk_modules_is_still_loaded(RkModule *module);

bool rk_modules_is_vendors(const void *code);

/** Returns what code at @caller would reach by the function's name without gpu-api, or NULL. */
void *rk_modules_find_target(const RkGpuFunction *function, const void *caller);

/** Returns the function @name that the module at @beside exports, or else any other; or NULL. */
void *rk_modules_find_export(const char *name, const void *beside);

/** Tests whether @address is in this library. */
bool rk_modules_is_ours(const void *address);
