#include "node/checkers/program_files.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/linkage.h"
#include "node/target/maps.h"
#include "node/target/proc.h"

static void add_file(GPtrArray *files, const char *path)
{
    gpointer interned = (gpointer)rk_text_intern(path);
    if (!g_ptr_array_find(files, interned, NULL)) {
        g_ptr_array_add(files, interned);
    }
}

GPtrArray *rk_program_files_of_process(pid_t pid)
{
    GPtrArray *files = g_ptr_array_new();
    g_autofree char *program = rk_proc_read_link(pid, "exe");
    add_file(files, program ? program : "");
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->executable && rk_text_matches(mapping->path, "/*")) {
            add_file(files, mapping->path);
        }
    }
    return files;
}

GPtrArray *rk_program_files_of_path(const char *path)
{
    g_autoptr(GPtrArray) libraries = g_ptr_array_new_with_free_func(g_free);
    if (!rk_file_list_libraries(path, libraries, NULL, NULL)) {
        return NULL;
    }
    GPtrArray *files = g_ptr_array_new();
    add_file(files, path);
    RK_FOREACH (const char, library, libraries) {
        add_file(files, library);
    }
    return files;
}
