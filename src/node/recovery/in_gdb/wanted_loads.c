#include "node/recovery/in_gdb/wanted_loads.h"

#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/recovery/in_gdb/elf_sections.h"

#include <string.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static bool has_section(GMappedFile *file, const char *name)
{
    return rk_elf_sections_find(file, name).bytes != NULL;
}

static bool has_file_by_build_id(GMappedFile *file)
{
    RkSection notes = rk_elf_sections_find(file, ".note.gnu.build-id"), id;
    if (!rk_elf_sections_take_note(&notes, &id)) {
        return false;
    }
    g_autoptr(GString) path = g_string_new(DEBUG_FOLDER "/.build-id/");
    for (size_t i = 0; i < id.size; i++) {
        g_string_append_printf(path, i == 1 ? "/%02x" : "%02x", (uint8_t)id.bytes[i]);
    }
    return access(g_string_append(path, ".debug")->str, F_OK) == 0;
}

static bool has_file_in_folders_of(const char *path, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *beside = g_build_filename(folder, name, NULL),
                    *below = g_build_filename(folder, ".debug", name, NULL),
                    *global = g_build_filename(DEBUG_FOLDER, folder, name, NULL);
    return access(beside, F_OK) == 0 || access(below, F_OK) == 0 || access(global, F_OK) == 0;
}

// Looks where gdb does, by "Debugging Information in Separate Files" in its manual.
static bool has_debug_file(GMappedFile *file, const char *path)
{
    RkSection link = rk_elf_sections_find(file, ".gnu_debuglink");
    g_autofree char *name = g_strndup(link.bytes, link.size), *real = realpath(path, NULL);
    return has_file_by_build_id(file) || (name && (has_file_in_folders_of(path, name) ||
                                                   (real && has_file_in_folders_of(real, name))));
}

// A mangled name, of C++ or Fortran, has the source's name inside it, perhaps in another case.
static bool mentions(RkSection strings, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i + length <= strings.size; i++) {
        if ((strings.bytes[i] | ' ') == (*name | ' ') &&
            g_ascii_strncasecmp(strings.bytes + i, name, length) == 0) {
            return true;
        }
    }
    return false;
}

static bool may_have_name(GMappedFile *file, const char *names)
{
    g_auto(GStrv) list = g_strsplit(names, " ", 0);
    for (char **name = list; *name; name++) {
        // .gnu_debugdata is a compressed table of more functions.
        if (**name && (mentions(rk_elf_sections_find(file, ".dynstr"), *name) ||
                       mentions(rk_elf_sections_find(file, ".strtab"), *name) ||
                       (!strchr(*name, '.') && has_section(file, ".gnu_debugdata")))) {
            return true;
        }
    }
    return false;
}

bool rk_load_is_wanted(const RkLoaderLink *link, pid_t pid, const char *path)
{
    const char *name = rk_text_basename(path);
    bool is_mpis = rk_text_matches(name, link->mpi_libraries);
    if (is_mpis && link->wanted == RK_LOADS_USERS) {
        return false;
    }
    g_autoptr(GMappedFile) file = rk_elf_sections_open(pid, path);
    if (!file || rk_text_matches(name, link->announced_libraries) ||
        has_section(file, ".debug_info") || has_section(file, ".zdebug_info")) {
        return true;
    }
    if (link->wanted == RK_LOADS_USERS) {
        return !rk_path_is_system_library(path) && has_debug_file(file, path);
    }
    // The user's own libraries count in any case, so that Rankle can say at once that one lacks -g.
    bool is_installed = is_mpis || rk_path_is_system_library(path) ||
                        rk_path_is_python_stdlib_module(path) || rk_path_is_in_python_package(path);
    return !is_installed || has_debug_file(file, path) || may_have_name(file, link->names);
}
