#include "rank/gpu_api/functions.h"

#include <string.h>

const RkGpuFunction rk_gpu_functions[RK_GPU_N_FUNCTIONS] = {
#define ONE(symbol, rule, roles) {#symbol, roles, RK_GPU_##rule},
    RK_GPU_CALLS
#undef ONE
};

const RkGpuFunction *rk_gpu_function_find(const char *name)
{
    const char *stem = name + strspn(name, "_");
    bool may_be_listed = strncmp(stem, "cu", 2) == 0 || strncmp(stem, "hip", 3) == 0;
    for (size_t i = 0; may_be_listed && i < RK_GPU_N_FUNCTIONS; i++) {
        if (strcmp(name, rk_gpu_functions[i].name) == 0) {
            return &rk_gpu_functions[i];
        }
    }
    return NULL;
}

RkGpuApi rk_gpu_function_api(const RkGpuFunction *function)
{
    const char *stem = function->name + strspn(function->name, "_");
    return *stem == 'h'                    ? RK_API_HIP
           : strncmp(stem, "cuda", 4) == 0 ? RK_API_CUDA_RUNTIME
                                           : RK_API_CUDA_DRIVER;
}

uintptr_t rk_gpu_call_argument(const RkGpuCall *call, char role, uintptr_t otherwise)
{
    const char *at = strchr(call->function->roles, role);
    return at ? call->words[at - call->function->roles] : otherwise;
}
