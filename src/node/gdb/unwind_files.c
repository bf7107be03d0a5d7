#include "node/gdb/unwind_files.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "node/backend/libraries.h"
#include "node/gdb/inferior_commands.h"
#include "node/symbols/names.h"
#include "node/symbols/symbol_table.h"
#include "node/symbols/unwind_file.h"
#include "node/target/elf_handle.h"

#include <inttypes.h>

typedef struct {
    int fd; // -1 if the library gets no copy.
    RkSymbolTable *symbols;
} UnwindFile;

static void unwind_file_free(gpointer data)
{
    UnwindFile *file = data;
    rk_close(&file->fd);
    g_clear_pointer(&file->symbols, rk_symbol_table_free);
    g_free(file);
}

// gdb parses the tables once for all its inferiors, if they name the same file.
static const UnwindFile *open_file(const RkPool *pool, const RkBinary *binary)
{
    static const RkPoolCache by_binary = {.free_value = unwind_file_free};
    GHashTable *known = rk_pool_cache(pool, &by_binary);
    UnwindFile *file = g_hash_table_lookup(known, binary);
    if (!file) {
        GElf_Addr bias;
        file = g_new0(UnwindFile, 1);
        file->fd = rk_unwind_file_make(dwfl_module_getelf(binary->module, &bias));
        file->symbols = file->fd >= 0 ? rk_symbol_table_new(binary->module) : NULL;
        g_hash_table_insert(known, (gpointer)binary, file);
    }
    return file;
}

bool rk_unwind_files_add(RkInferior *inferior, RkLibrary *library)
{
    // For a core file, gdb would take the copy's empty sections for the code.
    const RkBinary *binary =
        inferior->instance->has_cores || rk_path_is_system_library(library->path)
            ? NULL
            : rk_binary_cache_open(inferior->pool->binary_cache, library->path, NULL);
    const UnwindFile *file = binary ? open_file(inferior->pool, binary) : NULL;
    uint64_t bias;
    GElf_Addr own_bias;
    if (!file || file->fd < 0 || !rk_library_find_bias(inferior, library, binary, &bias)) {
        return false;
    }
    Elf *elf = dwfl_module_getelf(binary->module, &own_bias);
    GElf_Shdr text;
    if (!gelf_getshdr(rk_elf_find_section(elf, ".text"), &text)) {
        return false;
    }
    library->unwound = (RkUnwoundLibrary){file->symbols, bias, text.sh_addr + own_bias + bias};
    rk_inferior_console(inferior, NULL, "add-symbol-file /proc/%d/fd/%d -o %#" PRIx64, getpid(),
                        file->fd, own_bias + bias);
    return true;
}

void rk_unwind_files_remove(RkInferior *inferior, RkLibrary *library)
{
    if (library->unwound.symbols && inferior->state < RK_ENDED) {
        rk_inferior_console(inferior, NULL, "remove-symbol-file -a %#" PRIx64,
                            library->unwound.text);
    }
    library->unwound = (RkUnwoundLibrary){0};
}

const char *rk_unwind_files_name_function(const RkLibrary *library, uint64_t address)
{
    const RkUnwoundLibrary *unwound = &library->unwound;
    const char *symbol = rk_symbol_table_lookup(unwound->symbols, address - unwound->bias),
               *language;
    return symbol ? rk_name_from_symbol(symbol, rk_symbol_table_has_fortran(unwound->symbols),
                                        &language)
                  : NULL;
}
