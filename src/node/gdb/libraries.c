#include "node/gdb/libraries.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/linkage.h"
#include "node/gdb/loader_stops.h"
#include "node/gdb/unwind_files.h"

#include <string.h>

void rk_library_read(RkInferior *inferior, RkLibrary *library)
{
    if (library->has_symbols) {
        return;
    }
    library->has_symbols = true;
    rk_unwind_files_remove(inferior, library);
    // gdb takes a basic regular expression, in which only these characters are special.
    g_autofree char *pattern =
        g_strdelimit(g_strdup(rk_text_basename(library->name)), "[]*\\^$", '.');
    rk_inferior_console(inferior, NULL, "sharedlibrary /%s$", pattern);
}

void rk_libraries_begin_attaching(RkInstance *instance)
{
    // A program without debug information may need that folder for its own debug file.
    if (rk_gdb_state(instance)->debug_folders ||
        !rk_file_has_section(instance->program, ".debug_info")) {
        return;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call =
        rk_gdb_send(rk_gdb_state(instance)->gdb, batch, NULL, "-gdb-show debug-file-directory");
    rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-set debug-file-directory /dev/null");
    rk_mi_batch_await(batch);
    rk_gdb_state(instance)->debug_folders = rk_text_intern(rk_mi_text(call->result, "value"));
}

void rk_libraries_end_attaching(RkInstance *instance)
{
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        if (inferior->state == RK_ATTACHING) {
            return;
        }
    }
    if (rk_gdb_state(instance)->debug_folders) {
        rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-set debug-file-directory %s",
                    rk_gdb_state(instance)->debug_folders);
        rk_gdb_state(instance)->debug_folders = NULL;
    }
}

void rk_libraries_read_all(const GPtrArray *inferiors)
{
    rk_loader_stops_catch_up(inferiors);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        bool lacks_some = false;
        RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
            lacks_some |= !library->has_symbols;
            library->has_symbols = true;
            rk_unwind_files_remove(inferior, library);
        }
        if (lacks_some && inferior->state < RK_ENDED) {
            rk_inferior_console(inferior, batch, "sharedlibrary");
        }
    }
    rk_mi_batch_await(batch);
}

void rk_libraries_read_eagerly(RkInstance *instance)
{
    rk_gdb_send(rk_gdb_state(instance)->gdb, NULL, NULL, "-gdb-set auto-solib-add on");
    rk_gdb_state(instance)->is_eager = true;
    rk_loader_stops_want(instance, RK_LOADS_CANDIDATES);
}

bool rk_error_wants_symbols(const char *error)
{
    return error && g_regex_match_simple("^No (symbol|struct|type|enum|union|source "
                                         "file|line|compiled code|function)|not defined|"
                                         "Cannot find|requires the program to have",
                                         error, 0, 0);
}
