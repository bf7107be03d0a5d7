#include "rank/gpu_api/variables.h"

#include "rank/gpu_api/elf_file.h"
#include "rank/gpu_api/modules.h"

#include <fcntl.h>
#include <string.h>

struct RkVariables {
    size_t count;
    RkVariable items[]; // In rising order. None overlaps another.
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && memcmp(&a->st_mtim, &b->st_mtim, sizeof a->st_mtim) == 0;
}

// A section that the program has named may be meant as one array of all its variables.
static bool is_variable(const RkElfFile *file, const ElfW(Sym) * symbol)
{
    static const char *const usual[] = {".data",  ".bss",  ".rodata", ".data.rel.ro",
                                        ".ldata", ".lbss", ".lrodata"};
    if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || !symbol->st_size ||
        symbol->st_shndx >= file->n_sections) {
        return false;
    }
    const char *section =
        rk_elf_file_text(file, file->names_index, file->sections[symbol->st_shndx].sh_name);
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++) {
        if (strcmp(section, usual[i]) == 0) {
            return true;
        }
    }
    return false;
}

static int compare_starts(const void *a, const void *b)
{
    const RkVariable *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

// Variables that overlap, as aliases do, count as one.
static void merge(RkVariables *variables)
{
    qsort(variables->items, variables->count, sizeof *variables->items, compare_starts);
    size_t n_kept = 0;
    for (size_t i = 0; i < variables->count; i++) {
        RkVariable item = variables->items[i],
                   *last = n_kept ? &variables->items[n_kept - 1] : NULL;
        if (!last || item.start >= last->start + last->size) {
            variables->items[n_kept++] = item;
        } else if (item.start + item.size > last->start + last->size) {
            last->size = item.start + item.size - last->start;
        }
    }
    variables->count = n_kept;
}

// Returns the index of the fullest table of symbols, or 0.
static size_t find_symbol_table(const RkElfFile *file)
{
    size_t index = 0;
    for (size_t i = 0; i < file->n_sections; i++) {
        uint32_t type = file->sections[i].sh_type;
        index = type == SHT_SYMTAB || (type == SHT_DYNSYM && !index) ? i : index;
    }
    return index;
}

// The names are copied, since the file may be overwritten.
static RkVariables *read_variables(const RkModule *module)
{
    RkElfFile file = rk_elf_file_open(module->path);
    size_t table = is_same_file(&file.status, &module->file) ? find_symbol_table(&file) : 0;
    const ElfW(Sym) *symbols = table ? rk_elf_file_contents(&file, table) : NULL;
    size_t count = symbols ? file.sections[table].sh_size / sizeof *symbols : 0;
    RkVariables *variables = calloc(1, sizeof *variables + count * sizeof *variables->items);
    for (const ElfW(Sym) *symbol = symbols; variables && symbol < symbols + count; symbol++) {
        char *name =
            is_variable(&file, symbol)
                ? strdup(rk_elf_file_text(&file, file.sections[table].sh_link, symbol->st_name))
                : NULL;
        if (name) {
            variables->items[variables->count++] =
                (RkVariable){module->bias + symbol->st_value, symbol->st_size, name};
        }
    }
    rk_elf_file_close(&file);
    if (variables) {
        merge(variables);
    }
    return variables;
}

static int compare_address(const void *address, const void *item)
{
    const RkVariable *variable = item;
    return (uintptr_t)address < variable->start
               ? -1
               : (uintptr_t)address - variable->start >= variable->size;
}

bool rk_variables_find(uintptr_t address, RkVariable *variable)
{
    RkModule *module = rk_modules_find((void *)address);
    // If two threads read the symbols at once, one copy is never freed.
    if (module && !module->variables) {
        module->variables = read_variables(module);
    }
    const RkVariables *all = module ? module->variables : NULL;
    const RkVariable *found =
        all ? bsearch((void *)address, all->items, all->count, sizeof *found, compare_address)
            : NULL;
    if (found) {
        *variable = *found;
    }
    return found != NULL;
}

bool rk_variables_are_current(uintptr_t address)
{
    RkModule *module = rk_modules_find((void *)address);
    struct stat now;
    return rk_modules_is_still_loaded(module) &&
           syscall(SYS_newfstatat, AT_FDCWD, module->path, &now, 0) == 0 &&
           is_same_file(&now, &module->file);
}
