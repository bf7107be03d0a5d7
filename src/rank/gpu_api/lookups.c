/* lookups.c: replaces dlsym(), by which Python's packages, MPI and others reach the driver. */
#include "rank/buffers/real_dlsym.h"
#include "rank/gpu_api/intercept.h"
#include "rank/gpu_api/loading.h"

// A program may test for a GPU by whether a name is defined, and must not find ours then. The
// failed lookup leaves its message for dlerror().
static void *look_up_listed(void *handle, const RkGpuFunction *function, const void *caller)
{
    void *target = rk_real_dlsym()(handle, function->name);
    if (rk_modules_is_ours(target)) {
        target = handle == RTLD_DEFAULT ? rk_modules_find_target(function, caller) : NULL;
        target = target ? target : rk_real_dlsym()(RTLD_NEXT, function->name);
    }
    return target && !rk_intercept_is_internal(caller) ? rk_intercept_wrap(function, target)
                                                       : target;
}

// The answer for RTLD_NEXT and RTLD_DEFAULT depends on who asks. The last call compiles to a jump,
// so that the C library sees the program's return address.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) void *dlsym(void *handle, const char *name)
{
    if (handle != RTLD_NEXT && handle != RTLD_DEFAULT) {
        rk_loading_catch_up();
    }
    const RkGpuFunction *function = handle == RTLD_NEXT ? NULL : rk_gpu_function_find(name);
    if (function) {
        return look_up_listed(handle, function, __builtin_return_address(0));
    }
    return rk_real_dlsym()(handle, name);
}
