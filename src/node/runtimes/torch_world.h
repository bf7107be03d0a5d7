/* torch_world.h: the process groups that torch.distributed has registered in a process. They are
 * read from its Python module, since the flight recorder lacks the members of gloo's. */
#pragma once

#include "node/runtimes/gloo_state.h"

typedef struct {
    const char *name; /* Interned. */
    GArray *members;  /* uint32_t, by their ranks within the group. Empty if they are not known. */
    bool is_default;
    bool is_destroyed;
    bool has_gloo, has_nccl;
    RkGlooGroup gloo;
    GArray *failed; /* RkGroupOp: those that gloo was last seen to have given up. */
} RkTorchGroup;

/** It keeps what it has seen, since Python forgets that before a process ends. */
typedef struct {
    uint64_t globals;        /* Of the module; 0 until it is found. */
    uint64_t names, members; /* Its two dicts. */
    uint64_t hash;           /* Of the groups that are registered. */
    uint32_t rank, size;     /* The size is 0 until there is a default group. */
    GArray *groups;          /* RkTorchGroup */
} RkTorchWorld;

RkTorchWorld rk_torch_world_new(void);
void rk_torch_world_clear(RkTorchWorld *world);

/** Looks for the module among those of the interpreter whose _PyRuntime is at @runtime. */
bool rk_torch_world_find(RkTorchWorld *world, RkHeap *heap, uint64_t runtime);

/** Catches up with the module. That is cheap if nothing has changed, and then returns false. */
bool rk_torch_world_update(RkTorchWorld *world, const RkCxxMemory *memory);
