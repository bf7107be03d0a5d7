/* cuda_dump.h: the threads in a dump of NVIDIA's driver. */
#pragma once

#include "common/rank_interface/cuda_dump_layout.h"
#include "node/symbols/cubin.h"

typedef struct {
    uint64_t id, entry;
    uint32_t device;
    RkDim3 grid, block;
} RkCudaKernel;

/** Threads of one kernel that have the same addresses and state. */
typedef struct {
    const RkCudaKernel *kernel; /* NULL if the threads had ended when their exception was seen. */
    uint32_t device;
    uint32_t exception; /* As cudadebugger.h numbers them, or 0. */
    bool is_running;    /* The driver says that they wait at no barrier. */
    bool is_at_barrier; /* The driver says that they do. Older ones say neither. */
    uint64_t fault;     /* The instruction that raised the exception, or 0. */
    GArray *addresses;  /* uint64_t: where they are, then the return addresses. */
    GArray *members;    /* RkCudaThread */
} RkCudaGroup;

typedef struct {
    RkDim3 block, thread;
} RkCudaThread;

typedef struct {
    GMappedFile *file;
    GPtrArray *kernels, *groups, *cubins;
} RkCudaDump;

/** Tests only the file's header. */
bool rk_cuda_dump_is_dump(const char *path);

/** Fails with RK_ERROR_FORMAT if the file is damaged, or is still being written. */
RkCudaDump *rk_cuda_dump_open(const char *path, GError **error);
void rk_cuda_dump_free(RkCudaDump *dump);

bool rk_cuda_dump_has_fault(const RkCudaDump *dump);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCudaDump, rk_cuda_dump_free)
