/* plugin.c: what NCCL finds in librankle-nccl.so, which it loads as its profiler.
 *
 * Wrapping NCCL's functions would miss a program that links it statically or opens it by dlopen,
 * and would mislead one that looks for it by dlsym. This library has none of those names. */
#include "rank/nccl/profiler_interface.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static void *users_profiler;
static bool has_torch;

static int is_torch(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "libtorch_cuda") ||
           strstr(library->dlpi_name, "libtorch_hip");
}

// Without Rankle, NCCL would have loaded a profiler of that name.
__attribute__((constructor)) static void look_around(void)
{
    users_profiler = dlopen("libnccl-profiler.so", RTLD_NOW | RTLD_LOCAL);
    has_torch = dl_iterate_phdr(is_torch, NULL);
    dlerror();
}

// PyTorch keeps a record of its own. NCCL goes without a profiler if it finds no version.
static void *choose(const char *name, const RkNcclProfiler *own)
{
    return users_profiler ? dlsym(users_profiler, name) : has_torch ? NULL : (void *)own;
}

// dlsym() gives what an indirect function resolves to, be that data or NULL.
#define OFFER(version, own)                                                                        \
    __attribute__((used)) static void (*resolve_##version(void))(void)                             \
    {                                                                                              \
        return (void (*)(void))choose("ncclProfiler_" #version, own);                              \
    }                                                                                              \
    void ncclProfiler_##version(void)                                                              \
        __attribute__((ifunc("resolve_" #version), visibility("default")))

OFFER(v1, NULL);
OFFER(v2, NULL);
OFFER(v3, NULL);
OFFER(v4, NULL);
OFFER(v5, &rk_nccl_recorder);
OFFER(v6, NULL);
OFFER(v7, NULL);
OFFER(v8, NULL);
