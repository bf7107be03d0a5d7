#include "node/symbols/callee.h"

bool rk_read_module_code(uint64_t address, void *buffer, size_t size, void *module)
{
    return rk_module_read(module, address, buffer, size);
}

uint64_t rk_find_imported_callee(const RkSnapshot *snapshot, const RkMachineFrame *caller)
{
    uint64_t pc = caller->address + 1, function;
    uint64_t import =
        caller->exact ? 0 : rk_arch_find_import(pc, rk_read_module_code, caller->module);
    return import && rk_memory_read_constant(snapshot->memory, import + caller->registers.pc - pc,
                                             &function, sizeof function) == sizeof function
               ? function
               : 0;
}

const RkFrame *rk_find_callee(RkModuleCache *modules, const RkSnapshot *snapshot,
                              const RkMachineFrame *caller)
{
    uint64_t function = rk_find_imported_callee(snapshot, caller), address;
    RkModule *module =
        function ? rk_module_cache_locate(modules, snapshot, function, &address) : NULL;
    return module ? rk_frames_at(rk_module_describe(module, address, false), 0) : NULL;
}
