#include "symbols/callee.h"

static bool read_code(uint64_t address, void *buffer, size_t size, void *module)
{
    return rk_module_read(module, address, buffer, size);
}

const RkFrame *rk_find_callee(RkModuleCache *modules, const RkSnapshot *snapshot,
                              const RkMachineFrame *caller)
{
    uint64_t pc = caller->address + 1, function, address;
    uint64_t import = caller->exact ? 0 : rk_arch_find_import(pc, read_code, caller->module);
    if (!import || rk_memory_read_constant(snapshot->memory, import + caller->registers.pc - pc,
                                           &function, sizeof function) != sizeof function) {
        return NULL;
    }
    RkModule *module = rk_module_cache_locate(modules, snapshot, function, &address);
    return module ? rk_frames_at(rk_module_describe(module, address, false), 0) : NULL;
}
