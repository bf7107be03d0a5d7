#include "rank/gpu_api/modules.h"

#include "common/rank_interface/gpu_patch_plan.h"
#include "rank/buffers/real_dlsym.h"
#include "rank/gpu_api/lock.h"
#include "rank/preload/loaded_objects.h"

#include <string.h>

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

static bool is_module(const RkObject *object, void *data)
{
    const RkModule *module = data;
    return object->info->dlpi_addr == module->bias &&
           strcmp(object->info->dlpi_name, module->name) == 0;
}

bool rk_modules_is_still_loaded(RkModule *module)
{
    rk_gpu_hold_off_forks();
    bool is_loaded = module && rk_objects_visit(is_module, module);
    rk_gpu_allow_forks();
    return is_loaded;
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
    const char *version;
    size_t count; // Of the definitions, up to the one that is beside.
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
    search->count++;
    if (is_beside || !search->found) {
        search->found = address;
        search->version = rk_object_version_of(object, symbol);
    }
    return is_beside;
}

static Search search_exports(const char *name, const void *beside)
{
    Search search = {name, beside};
    rk_gpu_hold_off_forks();
    rk_objects_visit(search_object, &search);
    rk_gpu_allow_forks();
    return search;
}

void *rk_modules_find_export(const char *name, const void *beside)
{
    return search_exports(name, beside).found;
}

// The loader takes the global definition, unless that came after @module or is of another version,
// as those of CUDA 12 and 13 are. The other runtime would not know the module's kernels.
static bool binds_to_own(const RkModule *module, const char *name, void *own, void *global)
{
    const RkModule *definer = rk_modules_find(global);
    const char *wanted = search_exports(name, own).version;
    const char *offered = search_exports(name, global).version;
    return (definer && definer->first_listed > module->first_listed) ||
           (wanted && offered && strcmp(wanted, offered) != 0);
}

// Under Python each extension has its runtime in a scope of its own, where RTLD_NEXT does not look.
static void *look_up(const char *name, const RkModule *module)
{
    void *global = rk_real_dlsym()(RTLD_NEXT, name);
    // From a destructor, dlopen() would run the module's constructors again.
    bool is_settled = global && search_exports(name, NULL).count == 1;
    void *handle = module && !is_settled ? dlopen(module->name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle) {
        return global;
    }
    void *own = rk_real_dlsym()(handle, name);
    dlclose(handle);
    bool has_own = own && own != global && !rk_modules_is_ours(own);
    return has_own && (!global || binds_to_own(module, name, own, global)) ? own : global;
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
