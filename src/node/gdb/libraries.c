#include "node/gdb/libraries.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/linkage.h"
#include "node/runtimes/frame_roles.h"
#include "node/target/maps.h"

#include <string.h>

RkLibrary *rk_library_at(const RkInferior *inferior, uint64_t address)
{
    // gdb 18 rounds a range out to the segments' alignment, and so over the library's neighbours.
    RkLibrary *narrowest = NULL;
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        if (address >= library->start && address < library->end &&
            (!narrowest || library->end - library->start < narrowest->end - narrowest->start)) {
            narrowest = library;
        }
    }
    return narrowest;
}

bool rk_library_is_preload(const RkLibrary *library)
{
    return g_str_has_prefix(rk_text_basename(library->path), "librankle-preload.");
}

bool rk_library_find_bias(const RkInferior *inferior, const RkLibrary *library,
                          const RkBinary *binary, uint64_t *bias)
{
    g_autoptr(RkMaps) maps = rk_maps_read(inferior->pid);
    const RkMapping *mapping = library ? rk_maps_find(maps, library->end - 1) : NULL;
    g_autofree char *real = realpath(binary->path, NULL);
    RK_FOREACH_VALUE (const RkMapping, other, maps->mappings) {
        mapping = other->executable && g_strcmp0(other->path, real) == 0 ? other : mapping;
    }
    const RkMapping *header = mapping ? rk_maps_find_header(maps, mapping) : NULL;
    Dwarf_Addr start = 0;
    dwfl_module_info(binary->module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    *bias = header ? header->start - start : 0;
    // The line tables of a file that has been built again say nothing of this process.
    return header && !header->deleted && g_strcmp0(header->path, real) == 0;
}

RkDebugInfo *rk_library_find_debug_info(const RkInferior *inferior, uint64_t *address)
{
    const RkLibrary *library = rk_library_at(inferior, *address);
    const char *path = library ? library->path : inferior->instance->program;
    const RkBinary *binary = rk_path_is_systems(path) || inferior->instance->has_cores
                                 ? NULL
                                 : rk_binary_cache_open(inferior->pool->binary_cache, path, NULL);
    uint64_t bias;
    if (!binary || !binary->debug_info || !rk_library_find_bias(inferior, library, binary, &bias)) {
        return NULL;
    }
    *address -= bias;
    return binary->debug_info;
}

void rk_library_read(RkInferior *inferior, RkLibrary *library)
{
    if (library->has_symbols) {
        return;
    }
    library->has_symbols = true;
    // gdb takes a basic regular expression, in which these are all that is special.
    g_autofree char *pattern =
        g_strdelimit(g_strdup(rk_text_basename(library->path)), "[]*\\^$", '.');
    rk_inferior_type(inferior, NULL, "sharedlibrary /%s$", pattern);
}

// A library that the user has built has its debug information, or names a file beside it that has.
// To one that we cannot see, as in a container, gdb may have its own way.
static bool may_be_users(const char *path)
{
    bool is_systems = rk_text_matches(path, "/lib/* /lib64/* /usr/lib/* /usr/lib64/*");
    return access(path, R_OK) != 0 ||
           rk_file_has_section(path, is_systems ? ".debug_info"
                                                : ".debug_info .zdebug_info .gnu_debuglink");
}

void rk_libraries_begin_attaching(RkGdbInstance *instance)
{
    // The program's own debug file may be in the same place.
    if (instance->debug_folders || !rk_file_has_section(instance->program, ".debug_info")) {
        return;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call =
        rk_gdb_send(instance->gdb, batch, NULL, "-gdb-show debug-file-directory");
    rk_gdb_send(instance->gdb, NULL, NULL, "-gdb-set debug-file-directory /dev/null");
    rk_mi_batch_await(batch);
    instance->debug_folders = rk_text_intern(rk_mi_text(call->result, "value"));
}

void rk_libraries_end_attaching(RkGdbInstance *instance)
{
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        if (inferior->state == RK_ATTACHING) {
            return;
        }
    }
    if (instance->debug_folders) {
        rk_gdb_send(instance->gdb, NULL, NULL, "-gdb-set debug-file-directory %s",
                    instance->debug_folders);
        instance->debug_folders = NULL;
    }
}

static bool is_wanted(RkGdbPool *pool, const char *path)
{
    gpointer answer;
    if (!g_hash_table_lookup_extended(pool->wanted_libraries, path, NULL, &answer)) {
        const char *name = rk_text_basename(path);
        answer = GINT_TO_POINTER(rk_text_matches(name, "libstdc++.* libc++.*") ||
                                 (!rk_module_is_runtime(name) && may_be_users(path)));
        g_hash_table_insert(pool->wanted_libraries, (gpointer)path, answer);
    }
    return answer != NULL;
}

void rk_libraries_read_users(RkGdbPool *pool, RkInferior *inferior)
{
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        if (!library->has_symbols && is_wanted(pool, library->path)) {
            rk_library_read(inferior, library);
        }
    }
}

void rk_libraries_read_all(const GPtrArray *inferiors)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        bool lacks_some = false;
        RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
            lacks_some |= !library->has_symbols;
            library->has_symbols = true;
        }
        if (lacks_some && inferior->state < RK_ENDED) {
            rk_inferior_type(inferior, batch, "sharedlibrary");
        }
    }
    rk_mi_batch_await(batch);
}

void rk_libraries_read_eagerly(RkGdbInstance *instance)
{
    rk_gdb_send(instance->gdb, NULL, NULL, "-gdb-set auto-solib-add on");
    instance->is_eager = true;
}

// Frames beyond the first one without symbols are guesses.
static bool read_next_library(RkInferior *inferior, const json_t *frames)
{
    for (size_t i = 0; i < json_array_size(frames); i++) {
        RkLibrary *library =
            rk_library_at(inferior, rk_mi_number(json_array_get(frames, i), "addr"));
        if (library && !library->has_symbols) {
            rk_library_read(inferior, library);
            return true;
        }
    }
    return false;
}

RkMiBatch *rk_libraries_read_stacks(const GPtrArray *inferiors)
{
    for (;;) {
        g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
        RK_FOREACH (RkInferior, inferior, inferiors) {
            rk_gdb_send(inferior->instance->gdb, batch, inferior,
                        "-stack-list-frames --thread %d 0 %d", inferior->thread,
                        RK_MAX_LISTED_FRAMES - 1);
        }
        rk_mi_batch_await(batch);
        bool has_read = false;
        RK_FOREACH (const RkMiCall, call, batch) {
            has_read |= read_next_library(call->owner, json_object_get(call->result, "stack"));
        }
        if (!has_read) {
            return g_steal_pointer(&batch);
        }
    }
}

json_t *rk_libraries_read_stack(RkInferior *inferior)
{
    g_autoptr(RkMiBatch) stacks = rk_libraries_read_stacks(&(GPtrArray){(gpointer *)&inferior, 1});
    return json_incref(json_object_get(((RkMiCall *)stacks->pdata[0])->result, "stack"));
}

bool rk_error_wants_symbols(const char *error)
{
    return error && g_regex_match_simple("^No (symbol|struct|type|enum|union|source "
                                         "file|line|compiled code|function)|not defined|"
                                         "Cannot find|requires the program to have",
                                         error, 0, 0);
}

static void list_sources(const RkInferior *inferior, const char *path, RkAnswers *answers)
{
    const RkBinary *binary = rk_path_is_systems(path)
                                 ? NULL
                                 : rk_binary_cache_open(inferior->pool->binary_cache, path, NULL);
    g_autoptr(GHashTable) sources = binary ? rk_binary_list_sources(binary) : NULL;
    g_autoptr(GList) files = sources ? g_hash_table_get_keys(sources) : NULL;
    for (const GList *file = files; file; file = file->next) {
        if (!rk_text_matches(file->data, "/usr/include/* /usr/lib/*")) {
            rk_answers_add_rank(answers, inferior->rank, (RkAnswer){.text = file->data});
        }
    }
}

void rk_libraries_list_sources(const GPtrArray *inferiors, RkAnswers *answers)
{
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkInferior, inferior, inferiors) {
        if (!g_hash_table_add(programs, (gpointer)inferior->instance->program)) {
            continue;
        }
        list_sources(inferior, inferior->instance->program, answers);
        RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
            list_sources(inferior, library->path, answers);
        }
    }
}
