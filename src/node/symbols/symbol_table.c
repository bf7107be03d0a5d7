#include "node/symbols/symbol_table.h"

#include <glib.h>
#include <string.h>

typedef struct {
    uint64_t start, size;
    const char *name;
} Symbol;

// Unsorted: a module is asked about far too few addresses to repay a sort.
struct RkSymbolTable {
    GArray *symbols;
    bool has_fortran, has_mpi;
};

static bool is_mpi_call(const char *name)
{
    return g_str_has_prefix(name, "MPI_") || g_str_has_prefix(name, "PMPI_");
}

RkSymbolTable *rk_symbol_table_new(Dwfl_Module *module)
{
    RkSymbolTable *table = g_new0(RkSymbolTable, 1);
    table->symbols = g_array_new(false, false, sizeof(Symbol));
    int count = dwfl_module_getsymtab(module);
    for (int i = 1; i < count; i++) {
        GElf_Sym entry;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(module, i, &entry, &start, NULL, NULL, NULL);
        if (!name || !*name) {
            continue;
        }
        int type = GELF_ST_TYPE(entry.st_info);
        if (entry.st_shndx == SHN_UNDEF) {
            table->has_fortran |= g_str_has_prefix(name, "_gfortran_");
        } else if (entry.st_size && (type == STT_FUNC || type == STT_NOTYPE)) {
            Symbol symbol = {start, entry.st_size, name};
            g_array_append_val(table->symbols, symbol);
            table->has_mpi = table->has_mpi || is_mpi_call(name);
        }
    }
    return table;
}

void rk_symbol_table_free(RkSymbolTable *table)
{
    if (table) {
        g_array_unref(table->symbols);
        g_free(table);
    }
}

// Prefers poll to __poll, and MPI_Recv to PMPI_Recv.
static bool is_better(const Symbol *a, const Symbol *b)
{
    if (a->size != b->size) {
        return a->size < b->size;
    }
    size_t hidden_a = strspn(a->name, "_"), hidden_b = strspn(b->name, "_");
    if (hidden_a != hidden_b) {
        return hidden_a < hidden_b;
    }
    size_t length_a = strcspn(a->name, "@"), length_b = strcspn(b->name, "@");
    return length_a != length_b ? length_a < length_b : strcmp(a->name, b->name) < 0;
}

const char *rk_symbol_table_lookup(const RkSymbolTable *table, uint64_t address)
{
    const Symbol *best = NULL;
    for (size_t i = 0; i < table->symbols->len; i++) {
        const Symbol *symbol = &g_array_index(table->symbols, Symbol, i);
        if (address - symbol->start < symbol->size && (!best || is_better(symbol, best))) {
            best = symbol;
        }
    }
    return best ? best->name : NULL;
}

const char *rk_symbol_table_lookup_mpi_jump(const RkSymbolTable *table, uint64_t target,
                                            RkCodeReader read, void *data)
{
    const Symbol *best = NULL;
    for (size_t i = 0; i < table->symbols->len; i++) {
        const Symbol *symbol = &g_array_index(table->symbols, Symbol, i);
        if (!is_mpi_call(symbol->name) ||
            rk_arch_follow_lone_jump(symbol->start, symbol->size, read, data) != target) {
            continue;
        }
        if (best && best->start != symbol->start) {
            return NULL;
        }
        best = !best || is_better(symbol, best) ? symbol : best;
    }
    return best ? best->name : NULL;
}

bool rk_symbol_table_has_mpi(const RkSymbolTable *table)
{
    return table->has_mpi;
}

bool rk_symbol_table_has_fortran(const RkSymbolTable *table)
{
    return table->has_fortran;
}
