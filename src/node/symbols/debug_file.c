#include "node/symbols/debug_file.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/target/elf_handle.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>

// ELFCOMPRESS_ZSTD, which <elf.h> has only since glibc 2.37.
enum {
    COMPRESSED_WITH_ZSTD = 2,
};

struct RkSupplement {
    int fd;
    Dwarf *dwarf;
};

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

// These are the places where dwfl_standard_find_debuginfo() looks.
static GPtrArray *list_places(Dwfl_Module *module, const char *file, const char *link)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    const unsigned char *id;
    int length = dwfl_module_build_id(module, &id, &(GElf_Addr){0});
    GString *by_id = g_string_new(SYSTEM_DEBUG_FOLDER "/.build-id/");
    for (int i = 0; i < length; i++) {
        g_string_append_printf(by_id, i == 0 ? "%02x/" : "%02x", id[i]);
    }
    g_ptr_array_add(places, g_string_free(g_string_append(by_id, ".debug"), false));
    if (!file) {
        return places;
    }
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *name =
        link ? g_strdup(link) : g_strconcat(rk_text_basename(file), ".debug", NULL);
    g_ptr_array_add(places, g_build_filename(*name == '/' ? "/" : folder, name, NULL));
    g_ptr_array_add(places, g_build_filename(folder, ".debug", name, NULL));
    g_ptr_array_add(places, g_build_filename(SYSTEM_DEBUG_FOLDER, folder, name, NULL));
    return places;
}

bool rk_debug_file_search_hangs(Dwfl_Module *module, const char *file, const char *link)
{
    g_autoptr(GPtrArray) places = list_places(module, file, link);
    RK_FOREACH (const char, place, places) {
        if (rk_file_hangs(place)) {
            return true;
        }
    }
    return false;
}

// libdw opens the file of a split unit when it first needs that unit.
static bool split_unit_hangs(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
    name = name ? name : dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autofree char *path =
        name ? g_build_filename(*name == '/' || !folder ? "" : folder, name, NULL) : NULL;
    return path && rk_file_hangs(path);
}

bool rk_debug_file_parts_hang(Dwarf *dwarf)
{
    const char *path;
    if (!dwarf || !rk_any_file_may_hang()) {
        return false;
    }
    bool hangs = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &(const void *){0}) > 0 &&
                 g_path_is_absolute(path) && rk_file_hangs(path);
    uint8_t type;
    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !hangs && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;) {
        hangs = type == DW_UT_skeleton && split_unit_hangs(&die);
    }
    return hangs;
}

const char *rk_debug_file_describe_hang(const char *name)
{
    return rk_text_intern_printf(
        "the debug information of %s is sought on a file system that does not answer", name);
}

static bool is_supplement_of(Dwarf *dwarf, Dwarf *supplement)
{
    const char *path;
    const void *wanted, *found;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &wanted);
    return supplement && size > 0 &&
           dwelf_elf_gnu_build_id(dwarf_getelf(supplement), &found) == size &&
           memcmp(wanted, found, size) == 0;
}

RkSupplement *rk_supplement_attach(Dwarf *dwarf, pid_t tid)
{
    const char *path;
    const void *build_id;
    if (!tid || dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &build_id) <= 0 ||
        !g_path_is_absolute(path) || is_supplement_of(dwarf, dwarf_getalt(dwarf))) {
        return NULL;
    }
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", tid, path);
    if (rk_file_hangs(inside) || !g_file_test(inside, G_FILE_TEST_IS_REGULAR)) {
        return NULL;
    }
    RkSupplement *supplement = g_new(RkSupplement, 1);
    supplement->fd = open(inside, O_RDONLY | O_CLOEXEC);
    supplement->dwarf = dwarf_begin(supplement->fd, DWARF_C_READ);
    if (!is_supplement_of(dwarf, supplement->dwarf)) {
        rk_supplement_free(supplement);
        return NULL;
    }
    dwarf_setalt(dwarf, supplement->dwarf);
    return supplement;
}

void rk_supplement_free(RkSupplement *supplement)
{
    if (supplement) {
        dwarf_end(supplement->dwarf);
        rk_close(&supplement->fd);
        g_free(supplement);
    }
}

static bool has_zstd_section(Elf *elf)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Chdr header;
        if (gelf_getchdr(section, &header) && header.ch_type == COMPRESSED_WITH_ZSTD) {
            return true;
        }
    }
    return false;
}

// libdw reads such sections from elfutils 0.189 on, and leaves them compressed if it cannot.
static bool is_left_in_zstd(Dwfl_Module *module)
{
    const char *path = NULL;
    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &path);
    rk_autofd int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    g_autoptr(Elf) separate = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    Dwarf_Addr bias;
    return has_zstd_section(separate) || has_zstd_section(dwfl_module_getelf(module, &bias));
}

const char *rk_debug_file_problem(Dwfl_Module *module, Dwarf *dwarf, const char *name)
{
    const char *path;
    const void *build_id;
    // Sections too small to gain from compression may have been read all the same.
    bool has_units =
        dwarf && dwarf_get_units(dwarf, NULL, &(Dwarf_CU *){0}, NULL, NULL, NULL, NULL) == 0;
    if (!has_units && is_left_in_zstd(module)) {
        return rk_text_intern_printf("%s has its debug information compressed with zstd, which "
                                     "elfutils %s cannot read here; link it with -gz=zlib",
                                     name, dwfl_version(NULL));
    }
    if (dwarf && dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &build_id) > 0 &&
        !is_supplement_of(dwarf, dwarf_getalt(dwarf))) {
        return rk_text_intern_printf("%s needs %s, which is missing or from another build, so "
                                     "inlined calls may be unnamed",
                                     name, path);
    }
    return NULL;
}
