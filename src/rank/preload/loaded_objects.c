#include "rank/preload/loaded_objects.h"

#include <string.h>

enum {
    HIDDEN_VERSION = 0x8000,
};

/** A DT_GNU_HASH table. Its Bloom filter is followed by the buckets, and those by the chains. */
typedef struct {
    uint32_t n_buckets, first_symbol, n_filter_words, filter_shift;
    ElfW(Addr) filter[];
} GnuHash;

typedef struct {
    bool (*visit)(const RkObject *object, void *data);
    void *data;
    size_t position;
} Walk;

// glibc has added the object's base to most such addresses, and musl to none.
static const void *locate(const RkObject *object, const ElfW(Dyn) * entry)
{
    uintptr_t base = object->info->dlpi_addr;
    return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
}

static void read_dynamic_section(RkObject *object, const ElfW(Dyn) * entry)
{
    size_t n_relative = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        ElfW(Sxword) tag = entry->d_tag;
        const void *table = locate(object, entry);
        object->symbols = tag == DT_SYMTAB ? table : object->symbols;
        object->names = tag == DT_STRTAB ? table : object->names;
        object->versions = tag == DT_VERSYM ? table : object->versions;
        object->version_definitions = tag == DT_VERDEF ? table : object->version_definitions;
        object->hash = tag == DT_HASH ? table : object->hash;
        object->gnu_hash = tag == DT_GNU_HASH ? table : object->gnu_hash;
        object->relocations = tag == DT_RELA ? table : object->relocations;
        object->n_relocations += tag == DT_RELASZ ? entry->d_un.d_val / sizeof(ElfW(Rela)) : 0;
        object->call_relocations = tag == DT_JMPREL ? table : object->call_relocations;
        object->n_call_relocations +=
            tag == DT_PLTRELSZ ? entry->d_un.d_val / sizeof(ElfW(Rela)) : 0;
        n_relative = tag == DT_RELACOUNT ? entry->d_un.d_val : n_relative;
    }
    if (object->relocations && n_relative <= object->n_relocations) {
        object->relocations += n_relative;
        object->n_relocations -= n_relative;
    }
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    Walk *walk = data;
    RkObject object = {info, walk->position++};
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC) {
            read_dynamic_section(&object,
                                 (const ElfW(Dyn) *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr));
        }
    }
    return object.symbols && object.names && walk->visit(&object, walk->data);
}

bool rk_objects_visit(bool (*visit)(const RkObject *object, void *data), void *data)
{
    return dl_iterate_phdr(visit_object, &(Walk){visit, data});
}

const ElfW(Phdr) * rk_object_find_segment(const RkObject *object, uint32_t type, uintptr_t address)
{
    for (size_t i = 0; i < object->info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->info->dlpi_phdr[i];
        if (segment->p_type == type &&
            address - (object->info->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            return segment;
        }
    }
    return NULL;
}

/** Consecutive symbols, up to and without @end. */
typedef struct {
    uint32_t first, end;
} Range;

static Range find_chain(const GnuHash *table, uint32_t bucket)
{
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->n_filter_words);
    const uint32_t *chains = buckets + table->n_buckets;
    Range range = {buckets[bucket], buckets[bucket]};
    // The lowest bit marks a chain's last entry.
    while (range.first && !(chains[range.end++ - table->first_symbol] & 1)) {
    }
    return range;
}

// The old kind of hash table is rare, and only its count of the symbols is used.
static Range find_all_symbols(const RkObject *object)
{
    const GnuHash *table = (const GnuHash *)object->gnu_hash;
    Range range = {0, object->hash ? object->hash[1] : 0};
    for (uint32_t bucket = table ? table->n_buckets : 0; !range.end && bucket > 0; bucket--) {
        range.end = find_chain(table, bucket - 1).end;
    }
    return range;
}

static const ElfW(Sym) * find_symbol(const RkObject *object, const char *name, bool is_hidden)
{
    const GnuHash *table = (const GnuHash *)object->gnu_hash;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++) {
        hash = 33 * hash + (unsigned char)*at;
    }
    Range range = table && table->n_buckets ? find_chain(table, hash % table->n_buckets)
                                            : find_all_symbols(object);
    for (uint32_t i = range.first; i < range.end; i++) {
        const ElfW(Sym) *symbol = &object->symbols[i];
        if (symbol->st_shndx != SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0 &&
            (object->versions && object->versions[i] & HIDDEN_VERSION) == is_hidden) {
            return symbol;
        }
    }
    return NULL;
}

const ElfW(Sym) * rk_object_find_symbol(const RkObject *object, const char *name)
{
    return find_symbol(object, name, false);
}

const ElfW(Sym) * rk_object_find_hidden_symbol(const RkObject *object, const char *name)
{
    return find_symbol(object, name, true);
}

typedef struct {
    uintptr_t address;
    const char *prefix;
} Sought;

static bool has_symbol_at(const RkObject *object, void *data)
{
    const Sought *sought = data;
    Range range = rk_object_find_segment(object, PT_LOAD, sought->address)
                      ? find_all_symbols(object)
                      : (Range){0};
    for (uint32_t i = range.first; i < range.end; i++) {
        const ElfW(Sym) *symbol = &object->symbols[i];
        if (object->info->dlpi_addr + symbol->st_value == sought->address &&
            strncmp(object->names + symbol->st_name, sought->prefix, strlen(sought->prefix)) == 0) {
            return true;
        }
    }
    return false;
}

bool rk_objects_have_symbol_at(uintptr_t address, const char *prefix)
{
    return rk_objects_visit(has_symbol_at, &(Sought){address, prefix});
}

typedef struct {
    const char *prefix;
    RkVariableFunc *visit;
    void *data;
} VariableWalk;

static bool visit_variables(const RkObject *object, void *data)
{
    const VariableWalk *walk = data;
    Range range = find_all_symbols(object);
    for (uint32_t i = range.first; i < range.end; i++) {
        const ElfW(Sym) *symbol = &object->symbols[i];
        const char *name = object->names + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
            strncmp(name, walk->prefix, strlen(walk->prefix)) == 0) {
            walk->visit(name, object->info->dlpi_addr + symbol->st_value, walk->data);
        }
    }
    return false;
}

void rk_objects_visit_variables(const char *prefix, RkVariableFunc *visit, void *data)
{
    rk_objects_visit(visit_variables, &(VariableWalk){prefix, visit, data});
}

const char *rk_object_version_of(const RkObject *object, const ElfW(Sym) * symbol)
{
    int index = object->versions ? object->versions[symbol - object->symbols] & ~HIDDEN_VERSION : 0;
    for (const char *at = index > VER_NDX_GLOBAL ? object->version_definitions : NULL; at;) {
        const ElfW(Verdef) *definition = (const ElfW(Verdef) *)at;
        if (definition->vd_ndx == index) {
            return object->names + ((const ElfW(Verdaux) *)(at + definition->vd_aux))->vda_name;
        }
        at = definition->vd_next ? at + definition->vd_next : NULL;
    }
    return NULL;
}

// The loader has made the whole pages of PT_GNU_RELRO read-only.
static void set_reference(const RkObject *object, void **reference, void *target)
{
    uintptr_t address = (uintptr_t)reference, page_bytes = (uintptr_t)getpagesize();
    const ElfW(Phdr) *loaded = rk_object_find_segment(object, PT_LOAD, address);
    const ElfW(Phdr) *relro = rk_object_find_segment(object, PT_GNU_RELRO, address);
    uintptr_t page = address & -page_bytes;
    bool is_read_only =
        relro && page + page_bytes <= object->info->dlpi_addr + relro->p_vaddr + relro->p_memsz;
    if (!loaded || !(loaded->p_flags & PF_W) ||
        (is_read_only && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)) {
        return;
    }
    __atomic_store_n(reference, target, __ATOMIC_RELAXED);
    if (is_read_only) {
        mprotect((void *)page, page_bytes, PROT_READ);
    }
}

void rk_object_clear_weak_references(const RkObject *object,
                                     bool (*is_unwanted)(const char *name, void *address))
{
    for (size_t i = 0; i < object->n_relocations; i++) {
        const ElfW(Rela) *relocation = &object->relocations[i];
        const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
        void **reference = (void **)(object->info->dlpi_addr + relocation->r_offset);
        if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_WEAK &&
            is_unwanted(object->names + symbol->st_name, *reference)) {
            set_reference(object, reference, NULL);
        }
    }
}

typedef struct {
    const ElfW(Sym) * symbol;
    void *address;
} Redirection;

static bool redirect_if_inside(const RkObject *object, void *data)
{
    const Redirection *redirection = data;
    ElfW(Addr) *value = (ElfW(Addr) *)&redirection->symbol->st_value;
    const ElfW(Phdr) *segment = rk_object_find_segment(object, PT_LOAD, (uintptr_t)value);
    if (!segment || segment->p_flags & PF_W) {
        return segment;
    }
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    void *page = (void *)((uintptr_t)value & -page_bytes);
    if (mprotect(page, page_bytes, protection | PROT_WRITE) == 0) {
        *value = (uintptr_t)redirection->address - object->info->dlpi_addr;
        mprotect(page, page_bytes, protection);
    }
    return true;
}

void rk_objects_redirect_symbol(const ElfW(Sym) * symbol, void *address)
{
    rk_objects_visit(redirect_if_inside, &(Redirection){symbol, address});
}

// Until the loader has come to a reference, that has 0 or an offset in the object.
static bool is_relocated(const RkObject *object, void *const *reference)
{
    uintptr_t target = (uintptr_t)*reference, base = object->info->dlpi_addr;
    return target && (!base || !rk_object_find_segment(object, PT_LOAD, base + target));
}

// A symbol that has a value in the program is the address by which all objects call that function.
static void rebind(const RkObject *object, const ElfW(Rela) * relocations, size_t count,
                   void *(*choose)(const char *name))
{
    for (size_t i = 0; relocations && i < count; i++) {
        const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(relocations[i].r_info)];
        void **reference = (void **)(object->info->dlpi_addr + relocations[i].r_offset);
        void *target = symbol->st_value ? NULL : choose(object->names + symbol->st_name);
        if (target && is_relocated(object, reference)) {
            set_reference(object, reference, target);
        }
    }
}

void rk_object_rebind_functions(const RkObject *object, void *(*choose)(const char *name))
{
    rebind(object, object->relocations, object->n_relocations, choose);
    rebind(object, object->call_relocations, object->n_call_relocations, choose);
}
