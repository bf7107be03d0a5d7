#include "rank/gpu_api/modules.h"

#include "common/rank_interface/gpu_patch_plan.h"
#include "rank/buffers/real_dlsym.h"
#include "rank/gpu_api/lock.h"
#include "rank/preload/loaded_objects.h"

static RkModule *_Atomic latest;

RkModule *rk_modules_latest(void)
{
    return latest;
}

void rk_modules_add(RkModule *module)
{
    module->older = latest;
    latest = module;
}

RkModule *rk_modules_find(const void *address)
{
    uintptr_t at = (uintptr_t)address;
    for (RkModule *module = latest; module; module = module->older) {
        if (module->is_loaded &&
            ((at >= module->start && at < module->end) ||
             (module->runtime && at - module->runtime->arena < RK_GPU_ARENA_BYTES))) {
            return module;
        }
    }
    return NULL;
}

bool rk_modules_is_vendors(const void *code)
{
    const RkModule *module = rk_modules_find(code);
    return module && (uintptr_t)code >= module->vendor_start &&
           (uintptr_t)code < module->vendor_end;
}

bool rk_modules_is_ours(const void *address)
{
    // The linker defines these.
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    extern const char _etext[] __attribute__((visibility("hidden")));
    return (const char *)address >= __ehdr_start && (const char *)address < _etext;
}

typedef struct {
    const char *name;
    const void *beside;
    void *found;
} Search;

static bool search_object(const RkObject *object, void *data)
{
    Search *search = data;
    const ElfW(Sym) *symbol = rk_object_find_symbol(object, search->name);
    void *address = symbol ? (void *)(object->info->dlpi_addr + symbol->st_value) : NULL;
    if (!address || rk_modules_is_ours(address)) {
        return false;
    }
    bool is_beside = rk_object_find_segment(object, PT_LOAD, (uintptr_t)search->beside);
    search->found = is_beside || !search->found ? address : search->found;
    return is_beside;
}

void *rk_modules_find_export(const char *name, const void *beside)
{
    Search search = {name, beside};
    rk_gpu_hold_off_forks();
    rk_objects_visit(search_object, &search);
    rk_gpu_allow_forks();
    return search.found;
}

// Under Python each extension has its runtime in a scope of its own, where RTLD_NEXT does not look.
static void *look_up(const char *name, const RkModule *module)
{
    void *target = rk_real_dlsym()(RTLD_NEXT, name);
    void *handle = !target && module ? dlopen(module->name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle) {
        target = rk_real_dlsym()(handle, name);
        dlclose(handle);
    }
    return target && !rk_modules_is_ours(target) ? target : NULL;
}

void *rk_modules_find_target(const RkGpuFunction *function, const void *caller)
{
    RkModule *module = rk_modules_find(caller);
    void *target = module ? module->targets[function - rk_gpu_functions] : NULL;
    if (!target && (target = look_up(function->name, module)) && module) {
        module->targets[function - rk_gpu_functions] = target;
    }
    return target;
}
