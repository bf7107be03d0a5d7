#include "node/doctor/source_trees.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/doctor/file_kinds.h"

#include <string.h>

static const char vendor_folders[] =
    "third_party third-party thirdparty 3rdparty 3rd_party extern external externals vendor _deps";

bool rk_source_is_installed(const char *file)
{
    return rk_path_is_system_header(file) || rk_path_is_in_python_package(file) ||
           g_str_has_prefix(file, "/usr/local/include/");
}

static bool has_entry(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return rk_path_test(path, G_FILE_TEST_EXISTS);
}

static bool is_top_of_project(const char *folder)
{
    static const char *const marks[] = {".git",    "LICENSE",    "LICENSE.txt", "LICENSE.md",
                                        "COPYING", "conda-meta", ".spack"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        if (has_entry(folder, marks[i])) {
            return true;
        }
    }
    return false;
}

// Tests the folder that is the first @length bytes of @path.
static bool is_in_repository(const char *path, size_t length)
{
    g_autofree char *folder = g_strndup(path, length);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (*folder && has_entry(folder, ".git")) {
            return true;
        }
    }
    return false;
}

// Adds the folders of all other projects that @header lies in, as seen from the source file @unit.
// Returns whether there is any.
static bool add_projects_around(GHashTable *projects, const char *header, const char *unit)
{
    size_t shared = 0; // The length of the deepest folder that has both.
    for (size_t i = 0; header[i] && header[i] == unit[i]; i++) {
        shared = header[i] == '/' ? i + 1 : shared;
    }
    bool has_any = false;
    for (const char *name = header + shared, *slash; (slash = strchr(name, '/'));
         name = slash + 1) {
        g_autofree char *folder = g_strndup(header, slash - header);
        if (rk_text_matches(rk_text_basename(folder), vendor_folders) ||
            is_top_of_project(folder) ||
            (g_str_has_prefix(slash, "/include/") && !is_in_repository(header, shared))) {
            g_hash_table_add(projects, (gpointer)rk_text_intern_printf("%s/", folder));
            has_any = true;
        }
    }
    return has_any;
}

// The real paths decide, since a link may lead out of the project or back into it. The debugger
// names a file by either path.
static void add_project(GHashTable *projects, const char *header, const char *unit)
{
    bool hangs = rk_path_hangs(header) || rk_path_hangs(unit);
    g_autofree char *real_header = hangs ? NULL : realpath(header, NULL),
                    *real_unit = hangs ? NULL : realpath(unit, NULL),
                    *folder = g_path_get_dirname(header);
    bool is_real = real_header && real_unit;
    if (add_projects_around(projects, is_real ? real_header : header, is_real ? real_unit : unit) &&
        is_real && !g_str_equal(header, real_header) && !g_str_has_prefix(unit, folder)) {
        g_hash_table_add(projects, (gpointer)rk_text_intern_printf("%s/", folder));
    }
}

// A file that the build has generated outside the source tree would take that for another project.
static bool is_in_build_folder(const char *file)
{
    g_autofree char *folder = g_strdup(file);
    for (char *slash; (slash = strrchr(folder, '/')) && slash > folder;) {
        *slash = '\0';
        if (has_entry(folder, "CMakeCache.txt") || has_entry(folder, "meson-info")) {
            return !has_entry(folder, "CMakeLists.txt");
        }
    }
    return false;
}

// @seen has the pairs of a unit's folder and a header's that have been judged.
static void add_projects_of(const RkUnit *unit, GHashTable *seen, GHashTable *projects)
{
    Dwarf_Die die = unit->die;
    Dwarf_Files *files;
    size_t count = 0;
    dwarf_getsrcfiles(&die, &files, &count);
    g_autofree char *own_folder = g_path_get_dirname(unit->file);
    for (size_t i = 0; i < count; i++) {
        const char *name = dwarf_filesrc(files, i, NULL, NULL);
        const char *header = name ? rk_unit_resolve(unit, name) : "";
        g_autofree char *folder = g_path_get_dirname(header);
        if (*header == '/' && !rk_source_is_installed(header) && !rk_path_is_source(header) &&
            g_hash_table_add(seen, g_strconcat(own_folder, "\n", folder, NULL))) {
            add_project(projects, header, unit->file);
        }
    }
}

GHashTable *rk_binary_list_other_projects(const RkBinary *binary)
{
    GHashTable *projects = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH_VALUE (const RkUnit, unit, binary->units) {
        if (*unit->file == '/' && !rk_source_is_installed(unit->file) &&
            !is_in_build_folder(unit->file)) {
            add_projects_of(unit, seen, projects);
        }
    }
    return projects;
}
