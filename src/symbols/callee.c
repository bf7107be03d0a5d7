#include "symbols/callee.h"

#include <string.h>

// From the file, since a core holds no code.
static bool read_code(uint64_t address, void *buffer, size_t size, void *elf)
{
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
        uint64_t skip = address - segment.p_vaddr, offset = segment.p_offset + skip;
        if (segment.p_type == PT_LOAD && skip < segment.p_filesz && offset < file_size &&
            size <= file_size - offset) {
            memcpy(buffer, file + offset, size);
            return true;
        }
    }
    return false;
}

const RkFrame *rk_find_callee(RkModuleCache *modules, const RkSnapshot *snapshot,
                              const RkMachineFrame *caller)
{
    uint64_t pc = caller->address + 1, function, address;
    uint64_t import =
        caller->exact ? 0 : rk_arch_find_import(pc, read_code, rk_module_elf(caller->module));
    if (!import || rk_memory_read_constant(snapshot->memory, import + caller->registers.pc - pc,
                                           &function, sizeof function) != sizeof function) {
        return NULL;
    }
    RkModule *module = rk_module_cache_locate(modules, snapshot, function, &address);
    return module ? rk_frames_at(rk_module_describe(module, address, false), 0) : NULL;
}
