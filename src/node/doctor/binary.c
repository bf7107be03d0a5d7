#include "node/doctor/binary.h"

#include "common/base/error.h"
#include "common/base/hung_files.h"
#include "common/base/rooted_path.h"
#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/doctor/file_kinds.h"
#include "node/runtimes/frame_roles.h"
#include "node/symbols/debug_file.h"
#include "node/symbols/source_text.h"

#include <dwarf.h>
#include <string.h>

#define BROWSING_US G_TIME_SPAN_SECOND

struct RkBinaryCache {
    GHashTable *binaries; // By path.
    GHashTable *folders;  // From each folder that has been browsed to its binaries.
    GPtrArray *outdated;  // Binaries whose files have changed since.
};

static const char *text_attribute(Dwarf_Die die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(&die, name, &attribute));
}

const char *rk_unit_resolve(const RkUnit *unit, const char *name)
{
    const char *folder = text_attribute(unit->die, DW_AT_comp_dir);
    g_autofree char *path =
        folder && g_path_is_absolute(folder) ? g_canonicalize_filename(name, folder) : NULL;
    return rk_text_intern(path ? path : name);
}

static int note_call_sites(Dwarf_Die *function, void *is_optimised)
{
    *(bool *)is_optimised = dwarf_hasattr(function, DW_AT_call_all_calls) ||
                            dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
    return *(bool *)is_optimised ? DWARF_CB_ABORT : DWARF_CB_OK;
}

// GCC records its flags. Clang does not, but describes call sites in optimised code only.
static const char *find_optimisation(Dwarf_Die unit)
{
    const char *producer = text_attribute(unit, DW_AT_producer);
    const char *flag = producer ? g_strrstr(producer, " -O") : NULL;
    if (flag) {
        int length = (int)strcspn(flag + 1, " ");
        return rk_text_intern_printf("%.*s%s", length, flag + 1, length == 2 ? "1" : "");
    }
    if (producer && strstr(producer, "clang") && !strstr(producer, " -")) {
        bool is_optimised = false;
        dwarf_getfuncs(&unit, note_call_sites, &is_optimised, 0);
        return rk_text_intern(is_optimised ? "optimised" : "-O0");
    }
    return producer && strstr(producer, " -") ? rk_text_intern("-O0") : NULL;
}

static void read_units(RkBinary *binary, Dwarf *dwarf)
{
    RkUnit unit;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit.die, &unit.functions) == 0;) {
        if (!unit.die.addr || !dwarf_hasattr(&unit.die, DW_AT_stmt_list) ||
            dwarf_tag(&unit.die) == DW_TAG_partial_unit ||
            dwarf_tag(&unit.die) == DW_TAG_type_unit) {
            continue;
        }
        bool is_split = dwarf_hasattr(&unit.die, DW_AT_dwo_name) ||
                        dwarf_hasattr(&unit.die, DW_AT_GNU_dwo_name);
        if (is_split && !unit.functions.addr && !binary->problem) {
            binary->problem = rk_text_intern_printf("%s was built with -gsplit-dwarf, and a .dwo "
                                                    "file is missing; put it back, or build "
                                                    "without that flag",
                                                    binary->name);
        }
        unit.functions = unit.functions.addr ? unit.functions : unit.die;
        const char *name = dwarf_diename(&unit.functions);
        unit.file = rk_unit_resolve(&unit, name ? name : "");
        unit.optimisation = find_optimisation(unit.functions);
        g_array_append_val(binary->units, unit);
    }
}

// Tests whether the source file @name belongs to code that the compiler links in by itself. @before
// is the source file that precedes it in the symbol table.
static bool is_toolchains(const RkBinary *binary, const char *name, const char *before)
{
    return rk_text_matches(name, "crtstuff.c abi-note.c elf-init.c static-reloc.c offloadstuff.c "
                                 "crtfastmath.c") ||
           (g_str_equal(name, "init.c") && rk_text_matches(before, "abi-note.c crt1.o Scrt1.o")) ||
           (binary->device.level != RK_DEVICE_CODE_ABSENT &&
            rk_text_matches(name, "tmpxft_* cudart* cuda_runtime* cuos* generated_* "
                                  "tools_runtime_* runtime_error_table.cpp"));
}

// The symbol table names the source of each object file, whether or not that was built with -g.
static void find_bare_files(RkBinary *binary)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    RK_FOREACH_VALUE (const RkUnit, unit, binary->units) {
        g_hash_table_add(known, (gpointer)rk_text_basename(unit->file));
    }
    const char *before = NULL;
    binary->is_stripped = true;
    for (int i = 0, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym(binary->module, i, &symbol, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FILE) {
            continue;
        }
        binary->is_stripped = false;
        name = rk_text_intern(rk_text_basename(name));
        if (rk_path_is_source(name) && !is_toolchains(binary, name, before) &&
            g_hash_table_add(known, (gpointer)name)) {
            g_ptr_array_add(binary->bare_files, (gpointer)name);
        }
        before = name;
    }
}

static void binary_free(gpointer data)
{
    RkBinary *binary = data;
    if (binary) {
        g_clear_pointer(&binary->lookups, g_hash_table_unref);
        g_clear_pointer(&binary->ties, g_hash_table_unref);
        rk_debug_info_free(binary->debug_info);
        dwfl_end(binary->dwfl);
        g_ptr_array_unref(binary->device.files);
        g_ptr_array_unref(binary->bare_files);
        g_array_unref(binary->units);
        g_free(binary->path);
        g_free(binary);
    }
}

// Hides DEBUGINFOD_URLS from libdwfl, which would ask those servers. The variable is put back,
// since a job that we start must inherit it.
static int find_local_debug_file(Dwfl_Module *module, void **data, const char *name,
                                 Dwarf_Addr base, const char *file, const char *link, GElf_Word crc,
                                 char **found)
{
    if (rk_debug_file_search_hangs(module, file, link)) {
        *data = module; // Marks the module; see binary_open().
        return -1;
    }
    g_autofree char *servers = g_strdup(g_getenv("DEBUGINFOD_URLS"));
    g_unsetenv("DEBUGINFOD_URLS");
    int fd = dwfl_standard_find_debuginfo(module, data, name, base, file, link, crc, found);
    if (servers) {
        g_setenv("DEBUGINFOD_URLS", servers, true);
    }
    return fd;
}

static RkBinary *binary_open(const char *path, GError **error)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_local_debug_file,
                                             .section_address = dwfl_offline_section_address};
    if (!rk_file_check_answers(path, error)) {
        return NULL;
    }
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0) {
        rk_fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    Dwfl *dwfl = dwfl_begin(&callbacks);
    Dwfl_Module *module =
        S_ISREG(file.st_mode) ? dwfl_report_elf(dwfl, path, path, -1, 0, true) : NULL;
    dwfl_report_end(dwfl, NULL, NULL);
    Dwarf_Addr bias;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
        dwfl_end(dwfl);
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT,
                    "%s is no compiled program or shared library; name one of those, or the id of "
                    "a running process",
                    path);
        return NULL;
    }
    RkBinary binary = {g_strdup(path),
                       rk_text_intern(rk_text_basename(path)),
                       file.st_mtime * G_USEC_PER_SEC,
                       g_array_new(false, false, sizeof(RkUnit)),
                       g_ptr_array_new(),
                       .device = rk_device_code_read(elf),
                       .dwfl = dwfl,
                       .module = module,
                       .file = file};
    Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);
    void **mark;
    dwfl_module_info(module, &mark, NULL, NULL, NULL, NULL, NULL, NULL);
    bool hangs = dwarf ? rk_debug_file_parts_hang(dwarf) : *mark != NULL;
    binary.problem = hangs ? rk_debug_file_describe_hang(binary.name)
                           : rk_debug_file_problem(module, dwarf, binary.name);
    if (dwarf && !hangs) {
        binary.debug_info = rk_debug_info_new(dwarf);
        read_units(&binary, dwarf);
    }
    find_bare_files(&binary);
    return g_memdup2(&binary, sizeof binary);
}

RkBinaryCache *rk_binary_cache_new(void)
{
    RkBinaryCache binary_cache = {
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, binary_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        g_ptr_array_new_with_free_func(binary_free)};
    return g_memdup2(&binary_cache, sizeof binary_cache);
}

void rk_binary_cache_free(RkBinaryCache *binary_cache)
{
    g_hash_table_unref(binary_cache->folders);
    g_hash_table_unref(binary_cache->binaries);
    g_ptr_array_unref(binary_cache->outdated);
    g_free(binary_cache);
}

RkBinary *rk_binary_cache_open(RkBinaryCache *binary_cache, const char *path, GError **error)
{
    if (rk_path_hangs(path) && !rk_file_check_answers(path, error)) {
        return NULL;
    }
    g_autofree char *real = rk_path_resolve(path);
    path = real ? real : path;
    RkBinary *binary = g_hash_table_lookup(binary_cache->binaries, path);
    if (!binary && (binary = binary_open(path, error))) {
        g_hash_table_insert(binary_cache->binaries, g_strdup(path), binary);
    }
    return binary;
}

void rk_binary_cache_refresh(RkBinaryCache *binary_cache, const char *path)
{
    g_autofree char *real = rk_path_hangs(path) ? NULL : rk_path_resolve(path);
    const RkBinary *known = real ? g_hash_table_lookup(binary_cache->binaries, real) : NULL;
    struct stat file;
    if (known && stat(real, &file) == 0 &&
        (file.st_ino != known->file.st_ino ||
         memcmp(&file.st_mtim, &known->file.st_mtim, sizeof file.st_mtim) != 0)) {
        gpointer key, binary;
        g_hash_table_steal_extended(binary_cache->binaries, real, &key, &binary);
        g_free(key);
        g_ptr_array_add(binary_cache->outdated, binary);
        g_hash_table_remove_all(binary_cache->folders);
    }
}

static void browse_folder(RkBinaryCache *binary_cache, const char *folder, GPtrArray *folders,
                          GPtrArray *found, int64_t deadline_us)
{
    g_autoptr(GDir) entries = rk_path_hangs(folder) ? NULL : g_dir_open(folder, 0, NULL);
    for (const char *name;
         entries && (name = g_dir_read_name(entries)) && g_get_monotonic_time() < deadline_us;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat file;
        if (*name == '.' || rk_text_matches(name, "site-packages node_modules") ||
            rk_path_hangs(path) || lstat(path, &file) != 0) {
            continue;
        }
        bool is_library =
            S_ISREG(file.st_mode) && (g_str_has_suffix(name, ".so") || strstr(name, ".so."));
        RkBinary *binary = is_library && !rk_path_is_system_or_runtime(path)
                               ? rk_binary_cache_open(binary_cache, path, NULL)
                               : NULL;
        if (binary) {
            g_ptr_array_add(found, binary);
        } else if (S_ISDIR(file.st_mode)) {
            g_ptr_array_add(folders, g_steal_pointer(&path));
        }
    }
}

const GPtrArray *rk_binary_cache_browse(RkBinaryCache *binary_cache, const char *folder)
{
    GPtrArray *found = g_hash_table_lookup(binary_cache->folders, folder);
    if (!found) {
        g_hash_table_insert(binary_cache->folders, g_strdup(folder), found = g_ptr_array_new());
        g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(folders, g_strdup(folder));
        int64_t deadline_us = g_get_monotonic_time() + BROWSING_US;
        for (size_t i = 0; i < folders->len && g_get_monotonic_time() < deadline_us; i++) {
            browse_folder(binary_cache, folders->pdata[i], folders, found, deadline_us);
        }
    }
    return found;
}

bool rk_path_is_system_or_runtime(const char *path)
{
    return rk_module_is_runtime(rk_text_basename(path)) || rk_path_is_python_stdlib_module(path) ||
           rk_path_is_system_library(path);
}

static bool is_in_conda_environment(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path),
                    *record = g_build_filename(folder, "..", "conda-meta", NULL);
    return g_str_has_suffix(folder, "/lib") && g_file_test(record, G_FILE_TEST_IS_DIR);
}

// A container's file comes before the host's of the same name.
static char *locate_file(const RkBinary *binary, const char *file)
{
    g_autofree char *inside = rk_path_in_same_root(binary->path, file);
    char *found =
        rk_path_is_rooted(inside) && !rk_path_hangs(file) ? rk_path_resolve(inside) : NULL;
    return found ? found : g_strdup(file);
}

bool rk_binary_has_file(const RkBinary *binary, const char *file)
{
    g_autofree char *path = locate_file(binary, file);
    return rk_path_test(path, G_FILE_TEST_EXISTS);
}

bool rk_binary_is_foreign(const RkBinary *binary)
{
    if (rk_path_is_system_or_runtime(binary->path)) {
        return true;
    }
    bool has_sources = false;
    RK_FOREACH_VALUE (const RkUnit, unit, binary->units) {
        has_sources = has_sources || rk_binary_has_file(binary, unit->file);
    }
    return !has_sources &&
           (strstr(binary->path, "-packages/") || is_in_conda_environment(binary->path));
}

// With -g1 or -gline-tables-only there are no types.
static bool has_types(Dwarf_Die unit)
{
    Dwarf_Die die;
    for (int more = dwarf_child(&unit, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag != DW_TAG_subprogram && tag != DW_TAG_variable) {
            return true;
        }
    }
    return false;
}

RkBuild rk_binary_describe(const RkBinary *binary)
{
    static const char *const cuda_flags[] = {[RK_DEVICE_CODE_BARE] = "neither",
                                             [RK_DEVICE_CODE_WITH_LINES] = "-lineinfo",
                                             [RK_DEVICE_CODE_WITH_DEBUG] = "-G"};
    g_autoptr(GPtrArray) levels = g_ptr_array_new();
    bool is_full = false;
    RK_FOREACH_VALUE (const RkUnit, unit, binary->units) {
        is_full = is_full || has_types(unit->functions);
        if (unit->optimisation && !g_ptr_array_find(levels, unit->optimisation, NULL)) {
            g_ptr_array_add(levels, (gpointer)unit->optimisation);
        }
    }
    g_ptr_array_add(levels, NULL);
    g_autofree char *level = g_strjoinv(" ", (char **)levels->pdata);
    return (RkBuild){rk_text_intern(rk_path_inside(binary->path)),
                     rk_text_intern(binary->units->len == 0   ? "none"
                                    : binary->bare_files->len ? "partial"
                                    : is_full                 ? "full"
                                                              : "lines"),
                     *level ? rk_text_intern(level) : NULL,
                     rk_text_intern(cuda_flags[binary->device.level]),
                     rk_binary_is_foreign(binary)};
}

GHashTable *rk_binary_list_sources(const RkBinary *binary)
{
    GHashTable *sources = g_hash_table_new(NULL, NULL);
    RK_FOREACH_VALUE (RkUnit, unit, binary->units) {
        Dwarf_Files *files;
        size_t count = 0;
        dwarf_getsrcfiles(&unit->die, &files, &count);
        for (size_t i = 0; i < count; i++) {
            const char *name = dwarf_filesrc(files, i, NULL, NULL);
            if (name && !g_str_equal(name, "???") && !strchr(name, '<')) {
                g_hash_table_add(sources, (gpointer)rk_unit_resolve(unit, name));
            }
        }
    }
    return sources;
}

bool rk_binary_is_older(const RkBinary *binary, const char *file)
{
    struct stat source;
    g_autofree char *path = locate_file(binary, file);
    return !rk_path_hangs(path) && stat(path, &source) == 0 &&
           source.st_mtime * G_USEC_PER_SEC > binary->modified_us + RK_COPY_SLACK_US;
}
