#include "rank/gpu_api/questions.h"

#include "rank/gpu_api/modules.h"
#include "rank/gpu_api/statuses.h"

enum {
    // Of cudaMemoryType and CUmemorytype.
    CUDA_UNREGISTERED = 0,
    CUDA_DEVICE = 2,
    POINTER_ATTRIBUTE_MEMORY_TYPE = 2,
};

// cudaPointerAttributes and hipPointerAttribute_t begin alike.
typedef struct {
    int type, device;
    void *on_device, *on_host;
    uint64_t rest[32];
} Attributes;

static const RkStaticRuntime *find_static_runtime(const RkGpuCall *call)
{
    const RkModule *module = rk_modules_find(call->target);
    return module ? module->runtime : NULL;
}

static RkPointerAnswer ask_driver(const RkGpuCall *call, uintptr_t address)
{
    int (*ask)(unsigned *, int, uintptr_t) =
        rk_modules_find_export("cuPointerGetAttribute", call->target);
    unsigned type = 0;
    int status = ask ? ask(&type, POINTER_ATTRIBUTE_MEMORY_TYPE, address) : RK_STATUS_NOT_FOUND;
    return status == RK_STATUS_INVALID_VALUE ? RK_POINTER_UNKNOWN
           : status                          ? RK_POINTER_UNANSWERED
           : type == CUDA_DEVICE             ? RK_POINTER_ON_DEVICE
                                             : RK_POINTER_SHARED;
}

RkPointerAnswer rk_ask_about_pointer(const RkGpuCall *call, uintptr_t address)
{
    RkGpuApi api = rk_gpu_function_api(call->function);
    if (api == RK_API_CUDA_DRIVER) {
        return ask_driver(call, address);
    }
    size_t index = api == RK_API_HIP ? RK_GPU_INDEX_OF_hipPointerGetAttributes
                                     : RK_GPU_INDEX_OF_cudaPointerGetAttributes;
    const RkStaticRuntime *runtime = find_static_runtime(call);
    int (*ask)(Attributes *, uintptr_t) =
        runtime ? runtime->hooks[index].target
                : rk_modules_find_export(rk_gpu_functions[index].name, call->target);
    Attributes attributes = {0};
    int status = ask ? ask(&attributes, address) : RK_STATUS_NOT_FOUND;
    // Before CUDA 11 and HIP 6, an unknown pointer gives an error.
    if (status) {
        return status == RK_STATUS_INVALID_VALUE ? RK_POINTER_UNKNOWN : RK_POINTER_UNANSWERED;
    }
    // HIP 6 has renumbered the types, so the pointers must tell. In both, 0 is not the device.
    if (api == RK_API_HIP) {
        return !attributes.type && !attributes.on_device ? RK_POINTER_UNKNOWN
               : attributes.type && !attributes.on_host  ? RK_POINTER_ON_DEVICE
                                                         : RK_POINTER_SHARED;
    }
    // On Grace Hopper, a block from malloc() has a pointer on the device.
    if (attributes.type == CUDA_UNREGISTERED) {
        return attributes.on_device ? RK_POINTER_PAGEABLE : RK_POINTER_UNKNOWN;
    }
    return attributes.type == CUDA_DEVICE ? RK_POINTER_ON_DEVICE : RK_POINTER_SHARED;
}

// CUDA's runtime has no such call, but it has loaded the driver.
bool rk_ask_for_range(const RkGpuCall *call, uintptr_t address, uintptr_t *start, size_t *size)
{
    bool is_hip = rk_gpu_function_api(call->function) == RK_API_HIP;
    int (*ask)(uintptr_t *, size_t *, uintptr_t) = rk_modules_find_export(
        is_hip ? "hipMemGetAddressRange" : "cuMemGetAddressRange_v2", call->target);
    return ask && ask(start, size, address) == 0 && address - *start < *size;
}

const char *rk_ask_for_error_name(const RkGpuCall *call, int status)
{
    RkGpuApi api = rk_gpu_function_api(call->function);
    if (api == RK_API_CUDA_DRIVER) {
        int (*ask)(int, const char **) = rk_modules_find_export("cuGetErrorName", call->target);
        const char *name = NULL;
        return ask && ask(status, &name) == 0 ? name : NULL;
    }
    const RkStaticRuntime *runtime = find_static_runtime(call);
    bool is_hip = api == RK_API_HIP;
    const char *(*ask)(int) =
        runtime
            ? (is_hip ? runtime->name_hip_error : runtime->name_cuda_error)
            : rk_modules_find_export(is_hip ? "hipGetErrorName" : "cudaGetErrorName", call->target);
    return ask ? ask(status) : NULL;
}
