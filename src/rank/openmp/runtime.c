#include "rank/openmp/runtime.h"

// A plugin, such as a Python extension, may have loaded the runtime for itself alone.
static void *find_for_plugin(const char *name, const void *caller)
{
    static void *last_plugin;
    Dl_info library;
    void *plugin =
        dladdr(caller, &library) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *function = plugin ? dlsym(plugin, name) : NULL;
    if (function && function != dlsym(RTLD_DEFAULT, name)) {
        __atomic_store_n(&last_plugin, plugin, __ATOMIC_RELAXED);
        return function;
    }
    // After a tail call, the caller is another library.
    return dlsym(__atomic_load_n(&last_plugin, __ATOMIC_RELAXED), name);
}

RkRuntimeFunction *rk_runtime_find(void **remembered, const char *name, const void *caller)
{
    void *function = __atomic_load_n(remembered, __ATOMIC_RELAXED);
    if (!function) {
        function = dlsym(RTLD_NEXT, name);
        __atomic_store_n(remembered, function, __ATOMIC_RELAXED);
    }
    return (RkRuntimeFunction *)(function ? function : find_for_plugin(name, caller));
}

long rk_runtime_call(RkRuntimeFunction *function, const RkArguments *arguments)
{
    const long *at = arguments->at;
    return function(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8], at[9], at[10]);
}
