#include "node/symbols/module.h"

#include "common/base/hung_files.h"
#include "common/base/text.h"
#include "node/symbols/debug_file.h"
#include "node/symbols/debug_info.h"
#include "node/symbols/names.h"
#include "node/symbols/symbol_table.h"
#include "node/symbols/unwind_index.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct RkModule {
    const char *name;
    RkImage image;
    int64_t modified_us;
    pid_t tid; // Of the process whose view of the files counts; 0 for a core file.

    // libdwfl finds separate, compressed and dwz debug files. Each module has a Dwfl to itself.
    char *debug_path;
    Dwfl_Callbacks callbacks;
    Dwfl *dwfl;
    Dwfl_Module *handle; // NULL if there is no ELF.
    Elf *elf;
    Dwarf_Addr bias; // From the file's addresses to the Dwfl's.

    RkSymbolTable *symbols;
    bool has_sought_dwarf;
    RkDebugInfo *debug_info; // NULL if there is no DWARF.
    Dwarf_Addr dwarf_bias;
    RkSupplement *supplement;
    const char *dwarf_problem;
    bool has_met_hang;     // In seeking its debug files.
    GHashTable *rules;     // From an address to its Dwarf_Frame, or NULL.
    GHashTable *places[2]; // From an address to its frames, without and with lines.
};

static int hand_over_image(Dwfl_Module *handle G_GNUC_UNUSED, void **data,
                           const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                           char **path, Elf **elf)
{
    RkImage *image = &((RkModule *)*data)->image;
    *path = image->path ? strdup(image->path) : NULL;
    *elf = g_steal_pointer(&image->elf);
    return image->fd;
}

static int find_debug_file(Dwfl_Module *handle, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word crc, char **found)
{
    if (rk_debug_file_search_hangs(handle, file, link)) {
        ((RkModule *)*data)->has_met_hang = true;
        return -1;
    }
    return dwfl_standard_find_debuginfo(handle, data, name, base, file, link, crc, found);
}

static void load(RkModule *module, uint64_t start)
{
    pid_t tid = module->tid;
    module->debug_path =
        tid ? g_strdup_printf(":.debug:/usr/lib/debug:/proc/%d/root/usr/lib/debug", tid)
            : g_strdup(":.debug:/usr/lib/debug");
    module->callbacks = (Dwfl_Callbacks){
        .find_elf = hand_over_image,
        .find_debuginfo = find_debug_file,
        .debuginfo_path = &module->debug_path,
    };
    module->dwfl = dwfl_begin(&module->callbacks);
    // At its real address, which the dynamic section of an image from memory refers to.
    Dwfl_Module *handle = dwfl_report_module(module->dwfl, module->name, start, UINT64_MAX);
    dwfl_report_end(module->dwfl, NULL, NULL);
    void **data;
    if (dwfl_module_info(handle, &data, NULL, NULL, NULL, NULL, NULL, NULL)) {
        *data = module;
        module->elf = dwfl_module_getelf(handle, &module->bias);
        module->handle = module->elf ? handle : NULL;
    }
}

RkModule *rk_module_new(RkImage image, const RkSnapshot *snapshot, const RkMapping *header)
{
    RkModule *module = g_new0(RkModule, 1);
    module->name = rk_text_intern(rk_text_basename(header->path));
    module->image = image;
    module->tid = snapshot->live_tid;
    module->rules = g_hash_table_new_full(NULL, NULL, NULL, free);
    for (size_t i = 0; i < G_N_ELEMENTS(module->places); i++) {
        module->places[i] = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    }
    struct stat file;
    if (fstat(image.fd, &file) == 0) {
        module->modified_us = file.st_mtim.tv_sec * G_USEC_PER_SEC + file.st_mtim.tv_nsec / 1000;
    }
    if (image.elf) {
        load(module, header->start);
    }
    return module;
}

void rk_module_free(RkModule *module)
{
    g_hash_table_unref(module->rules);
    g_hash_table_unref(module->places[false]);
    g_hash_table_unref(module->places[true]);
    rk_debug_info_free(module->debug_info);
    rk_symbol_table_free(module->symbols);
    dwfl_end(module->dwfl);
    rk_supplement_free(module->supplement);
    g_free(module->debug_path);
    g_free(module->image.bytes);
    g_free(module->image.path);
    g_free(module);
}

const char *rk_module_name(const RkModule *module)
{
    return module->name;
}

Elf *rk_module_elf(const RkModule *module)
{
    return module->elf;
}

const char *rk_module_problem(const RkModule *module)
{
    return module->image.problem ? module->image.problem : module->dwarf_problem;
}

bool rk_module_is_outdated(const RkModule *module, bool has_recovered)
{
    const char *path = NULL;
    dwfl_module_info(module->handle, NULL, NULL, NULL, NULL, NULL, NULL, &path);
    return (has_recovered && (module->image.was_hung || module->has_met_hang)) ||
           (module->image.path && rk_file_hangs(module->image.path)) ||
           (path && rk_file_hangs(path));
}

int64_t rk_module_modified_us(const RkModule *module)
{
    return module->modified_us;
}

uint64_t rk_module_address(const RkModule *module, uint64_t file_offset)
{
    GElf_Phdr segment;
    for (int i = 0; module->elf && gelf_getphdr(module->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && file_offset - segment.p_offset < segment.p_filesz) {
            return file_offset - segment.p_offset + segment.p_vaddr;
        }
    }
    return file_offset;
}

// Reads from the segments that have none of the flags @excluded.
static bool read_segments(const RkModule *module, uint32_t excluded, uint64_t address, void *buffer,
                          size_t size)
{
    size_t file_size;
    const char *file = elf_rawfile(module->elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(module->elf, i, &segment); i++) {
        uint64_t skip = address - segment.p_vaddr, offset = segment.p_offset + skip;
        if (segment.p_type == PT_LOAD && !(segment.p_flags & excluded) && skip < segment.p_filesz &&
            offset < file_size && size <= file_size - offset) {
            memcpy(buffer, file + offset, size);
            return true;
        }
    }
    return false;
}

bool rk_module_read(const RkModule *module, uint64_t address, void *buffer, size_t size)
{
    return read_segments(module, 0, address, buffer, size);
}

bool rk_module_read_constant(const RkModule *module, uint64_t address, void *buffer, size_t size)
{
    return read_segments(module, PF_W, address, buffer, size);
}

Dwarf_Frame *rk_module_unwind_rules(RkModule *module, uint64_t address)
{
    gpointer known;
    if (!module->handle) {
        return NULL;
    }
    if (g_hash_table_lookup_extended(module->rules, GSIZE_TO_POINTER(address), NULL, &known)) {
        return known;
    }
    Dwarf_CFI *(*const tables[])(Dwfl_Module *, Dwarf_Addr *) = {dwfl_module_eh_cfi,
                                                                 dwfl_module_dwarf_cfi};
    Dwarf_Frame *rules = NULL;
    for (size_t i = 0; !rules && i < G_N_ELEMENTS(tables); i++) {
        Dwarf_Addr bias = 0;
        Dwarf_CFI *table = tables[i](module->handle, &bias);
        if (dwarf_cfi_addrframe(table, address + module->bias - bias, &rules) != 0) {
            rules = NULL;
        }
    }
    g_hash_table_insert(module->rules, GSIZE_TO_POINTER(address), rules);
    return rules;
}

static bool read_in_file(uint64_t address, void *buffer, size_t size, void *module)
{
    return rk_module_read(module, address, buffer, size);
}

static bool read_in_dwfl(uint64_t address, void *buffer, size_t size, void *module)
{
    return rk_module_read(module, address - ((RkModule *)module)->bias, buffer, size);
}

// Intel's MPI_Recv, for one, only jumps to a function whose name has been stripped.
static const char *name_mpi_body(RkModule *module, uint64_t address)
{
    // Without unwind rules, the code lies between the functions that the index knows.
    uint64_t start =
        rk_symbol_table_has_mpi(module->symbols) && rk_module_unwind_rules(module, address)
            ? rk_unwind_index_find_start(module->elf, address, read_in_file, module)
            : 0;
    return start ? rk_symbol_table_lookup_mpi_jump(module->symbols, start + module->bias,
                                                   read_in_dwfl, module)
                 : NULL;
}

static void name_from_symbols(RkModule *module, uint64_t address, RkFrame *frame)
{
    if (!module->symbols) {
        module->symbols = rk_symbol_table_new(module->handle);
    }
    const char *symbol = rk_symbol_table_lookup(module->symbols, address + module->bias);
    symbol = symbol ? symbol : name_mpi_body(module, address);
    if (symbol) {
        frame->function = rk_name_from_symbol(symbol, rk_symbol_table_has_fortran(module->symbols),
                                              &frame->language);
    }
}

static void load_dwarf(RkModule *module)
{
    Dwarf *dwarf = dwfl_module_getdwarf(module->handle, &module->dwarf_bias);
    module->has_sought_dwarf = true;
    if (dwarf ? rk_debug_file_parts_hang(dwarf) : module->has_met_hang) {
        module->has_met_hang = true;
        module->dwarf_problem = rk_debug_file_describe_hang(module->name);
        return;
    }
    if (dwarf) {
        module->supplement = rk_supplement_attach(dwarf, module->tid);
        module->debug_info = rk_debug_info_new(dwarf);
    }
    module->dwarf_problem = rk_debug_file_problem(module->handle, dwarf, module->name);
}

static bool describe_from_dwarf(RkModule *module, uint64_t address, const RkFrame *base,
                                GArray *frames)
{
    if (!module->has_sought_dwarf) {
        load_dwarf(module);
    }
    if (!module->debug_info) {
        return false;
    }
    bool is_covered = rk_debug_info_describe(
        module->debug_info, address + module->bias - module->dwarf_bias, base, frames);
    const char *lost = rk_debug_info_lost_file(module->debug_info);
    if (lost && !module->dwarf_problem) {
        module->dwarf_problem = rk_text_intern_printf(
            "%s needs %s, which is missing or from another build, so inlined calls are not shown",
            module->name, lost);
    }
    return is_covered;
}

const GArray *rk_module_describe(RkModule *module, uint64_t address, bool with_lines)
{
    GArray *frames = g_hash_table_lookup(module->places[with_lines], GSIZE_TO_POINTER(address));
    if (frames) {
        return frames;
    }
    frames = rk_frames_new();
    g_hash_table_insert(module->places[with_lines], GSIZE_TO_POINTER(address), frames);
    RkFrame frame = {.module = module->name};
    if (module->handle) {
        name_from_symbols(module, address, &frame);
    }
    if (!module->handle || !with_lines || !describe_from_dwarf(module, address, &frame, frames)) {
        g_array_append_val(frames, frame);
    }
    if (!rk_frames_at(frames, 0)->function) {
        rk_frames_at(frames, 0)->address = address;
    }
    return frames;
}

bool rk_module_find_function(RkModule *module, uint64_t address, Dwarf_Die *function,
                             uint64_t *dwarf_address)
{
    *dwarf_address = address + module->bias - module->dwarf_bias;
    return module->debug_info &&
           rk_debug_info_find_function(module->debug_info, *dwarf_address, function);
}

bool rk_module_find_prologue(RkModule *module, uint64_t address, uint64_t *entry, uint64_t *body)
{
    return module->debug_info &&
           rk_debug_info_find_prologue(module->debug_info,
                                       address + module->bias - module->dwarf_bias, entry, body);
}

// A program's own copy of a library's variable has that library's version after its name.
static bool has_name(const GElf_Sym *entry, const char *found, const char *name)
{
    size_t length = strlen(name);
    return found && strncmp(found, name, length) == 0 &&
           (!found[length] || (found[length] == '@' && GELF_ST_TYPE(entry->st_info) == STT_OBJECT));
}

uint64_t rk_module_find_symbol(RkModule *module, const char *name)
{
    for (int i = dwfl_module_getsymtab(module->handle); i-- > 1;) {
        GElf_Sym entry;
        GElf_Addr start;
        const char *found =
            dwfl_module_getsym_info(module->handle, i, &entry, &start, NULL, NULL, NULL);
        if (has_name(&entry, found, name) && entry.st_shndx != SHN_UNDEF) {
            return start - module->bias;
        }
    }
    return 0;
}
