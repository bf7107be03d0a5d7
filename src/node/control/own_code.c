#include "node/control/own_code.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/libraries.h"
#include "node/control/user_libraries.h"
#include "node/doctor/file_kinds.h"
#include "node/doctor/source_trees.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/incidental_calls.h"
#include "node/symbols/names.h"

#include <string.h>

// A program or library that the user has built.
typedef struct {
    const RkBinary *binary;
    RkLibrary library; // All zeros for the program.
} Built;

static bool is_built_by_user(RkPool *pool, const RkBinary *binary)
{
    static const RkPoolCache by_binary = {0};
    GHashTable *known = rk_pool_cache(pool, &by_binary);
    if (!g_hash_table_contains(known, binary)) {
        bool is_users = binary->units->len > 0 && !rk_binary_is_foreign(binary);
        g_hash_table_insert(known, (gpointer)binary, GINT_TO_POINTER(is_users));
    }
    return g_hash_table_lookup(known, binary) != NULL;
}

static bool is_hidden(const RkInferior *inferior, RkFrame frame)
{
    g_autoptr(GArray) frames = rk_frames_new();
    g_array_append_val(frames, frame);
    rk_glue_mark(inferior->pool->glue, frames, NULL);
    return rk_frame_is_runtime(rk_frames_at(frames, 0));
}

static void add_if_built(const RkInferior *inferior, const RkLibrary *library, GArray *list)
{
    const char *path = rk_library_path(inferior, library);
    bool may_be = rk_file_may_be_users(inferior, path) && !rk_path_is_system_or_runtime(path) &&
                  !is_hidden(inferior, (RkFrame){.module = rk_text_intern(rk_text_basename(path))});
    Built built = {may_be ? rk_binary_cache_open(inferior->pool->binary_cache, path, NULL) : NULL,
                   library ? *library : (RkLibrary){0}};
    if (built.binary && is_built_by_user(inferior->pool, built.binary)) {
        g_array_append_val(list, built);
    }
}

static GArray *list_built(const RkInferior *inferior)
{
    GArray *list = g_array_new(false, false, sizeof(Built));
    add_if_built(inferior, NULL, list);
    RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
        add_if_built(inferior, library, list);
    }
    return list;
}

bool rk_own_code_has_library(RkInferior *inferior)
{
    g_autoptr(GArray) list = list_built(inferior);
    return list->len > 0 && g_array_index(list, Built, list->len - 1).library.path;
}

// Returns the file in which the step begins, unless it may be a framework's.
static const char *find_home(const RkInferior *inferior)
{
    const char *file = inferior->place.file;
    return file && !rk_path_is_header(file) && !rk_source_is_installed(file) &&
                   !rk_frame_is_python_library(&inferior->place)
               ? file
               : "";
}

// Returns the folders of the projects that the user's code is built with.
static GPtrArray *list_frameworks(const RkInferior *inferior, const GArray *list)
{
    static const RkPoolCache by_binary = {.free_value = (GDestroyNotify)g_hash_table_unref};
    GHashTable *known = rk_pool_cache(inferior->pool, &by_binary);
    GPtrArray *frameworks = g_ptr_array_new();
    RK_FOREACH_VALUE (const Built, built, list) {
        GHashTable *folders = g_hash_table_lookup(known, built->binary);
        if (!folders) {
            folders = rk_binary_list_other_projects(built->binary);
            g_hash_table_insert(known, (gpointer)built->binary, folders);
        }
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, folders);
        for (gpointer folder; g_hash_table_iter_next(&iterator, &folder, NULL);) {
            if (!g_str_has_prefix(find_home(inferior), folder) &&
                !g_ptr_array_find(frameworks, folder, NULL)) {
                g_ptr_array_add(frameworks, folder);
            }
        }
    }
    return frameworks;
}

char *rk_own_code_join_frameworks(RkInferior *inferior, const char *separator)
{
    g_autoptr(GArray) list = list_built(inferior);
    g_autoptr(GPtrArray) frameworks = list_frameworks(inferior, list);
    g_ptr_array_add(frameworks, NULL);
    return g_strjoinv(separator, (char **)frameworks->pdata);
}

static bool is_own_file(const GPtrArray *frameworks, const char *file)
{
    RK_FOREACH (const char, folder, frameworks) {
        if (g_str_has_prefix(file, folder)) {
            return false;
        }
    }
    return !rk_source_is_installed(file);
}

static bool may_be_own(const RkFrame *frame)
{
    return frame->line && frame->file && !rk_frame_is_runtime(frame) &&
           !rk_function_is_generated(frame->function) && !rk_source_is_installed(frame->file);
}

bool rk_own_code_has_frame(RkInferior *inferior, const RkFrame *frame)
{
    if (!may_be_own(frame)) {
        return false;
    }
    // Most steps stay in one folder, and so need not read the line tables of a large program.
    g_autofree char *home = g_path_get_dirname(find_home(inferior)),
                    *folder = g_path_get_dirname(frame->file);
    if (g_str_equal(home, folder)) {
        return true;
    }
    g_autoptr(GArray) list = list_built(inferior);
    g_autoptr(GPtrArray) frameworks = list_frameworks(inferior, list);
    return is_own_file(frameworks, frame->file);
}

bool rk_own_code_has_callee(RkInferior *inferior, const RkFrame *frame)
{
    return (may_be_own(frame) && rk_path_is_source(frame->file)) ||
           rk_own_code_has_frame(inferior, frame);
}

static const GArray *list_functions(RkPool *pool, const RkUnit *unit)
{
    static const RkPoolCache by_unit = {.free_value = (GDestroyNotify)g_array_unref};
    GHashTable *known = rk_pool_cache(pool, &by_unit);
    GArray *functions = g_hash_table_lookup(known, unit);
    if (!functions) {
        functions = rk_function_entries_list(unit->die, unit->functions);
        g_hash_table_insert(known, (gpointer)unit, functions);
    }
    return functions;
}

// One search through the units of what the user has built.
typedef struct {
    const RkInferior *inferior;
    const GPtrArray *frameworks;
    const char *name; // That is looked for, or NULL.
    GArray *entries;
    const RkBinary *binary;
    uint64_t bias;
} Listing;

static void add_entry(const Listing *listing, const RkFunctionEntry *function)
{
    RkEntry entry = {function->address + listing->bias, function};
    g_array_append_val(listing->entries, entry);
}

// @answers is for the files of @unit that have been judged.
static bool is_in_own_file(const Listing *listing, const RkUnit *unit, GHashTable *answers,
                           const RkFunctionEntry *function)
{
    if (function->file && !g_hash_table_contains(answers, function->file)) {
        const char *file = rk_unit_resolve(unit, function->file);
        bool is_own = is_own_file(listing->frameworks, file) &&
                      !is_hidden(listing->inferior, (RkFrame){.file = file});
        g_hash_table_insert(answers, (gpointer)function->file, GINT_TO_POINTER(is_own));
    }
    return g_hash_table_lookup(answers, function->file) != NULL;
}

static void add_own_entries(const Listing *listing, const RkUnit *unit)
{
    if (!is_own_file(listing->frameworks, unit->file)) {
        return;
    }
    const GArray *functions = list_functions(listing->inferior->pool, unit);
    g_autoptr(GHashTable) answers = g_hash_table_new(NULL, NULL);
    g_autofree bool *is_own = g_new0(bool, functions->len);
    for (size_t i = 0; i < functions->len; i++) {
        const RkFunctionEntry *function = &g_array_index(functions, RkFunctionEntry, i);
        is_own[i] = is_in_own_file(listing, unit, answers, function) &&
                    !rk_function_is_generated(function->name);
        if (is_own[i] && !function->is_implicit &&
            (function->host < 0 || !is_own[function->host])) {
            add_entry(listing, function);
        }
    }
}

static bool has_full_name(const Listing *listing, const RkFunctionEntry *function)
{
    g_autoptr(GArray) frames = rk_frames_new();
    rk_debug_info_describe(listing->binary->debug_info, function->address, &(RkFrame){0}, frames);
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (frame->function && rk_name_ends_in(frame->function, listing->name)) {
            return true;
        }
    }
    return false;
}

static void add_named_entries(const Listing *listing, const RkUnit *unit)
{
    const char *last = rk_name_last(listing->name);
    RK_FOREACH_VALUE (const RkFunctionEntry, function,
                      list_functions(listing->inferior->pool, unit)) {
        if (strstr(function->name, last) && !rk_function_is_generated(function->name) &&
            rk_name_ends_in(function->name, last) &&
            (g_str_equal(last, listing->name) || has_full_name(listing, function))) {
            add_entry(listing, function);
        }
    }
}

static GArray *list_entries(const RkInferior *inferior, const char *name)
{
    g_autoptr(GArray) list = list_built(inferior);
    g_autoptr(GPtrArray) frameworks = name ? NULL : list_frameworks(inferior, list);
    Listing listing = {inferior, frameworks, name, g_array_new(false, false, sizeof(RkEntry))};
    RK_FOREACH_VALUE (const Built, built, list) {
        listing.binary = built->binary;
        if (!rk_library_find_bias(inferior, built->library.path ? &built->library : NULL,
                                  built->binary, &listing.bias)) {
            continue;
        }
        RK_FOREACH_VALUE (const RkUnit, unit, built->binary->units) {
            (name ? add_named_entries : add_own_entries)(&listing, unit);
        }
    }
    return listing.entries;
}

GArray *rk_own_code_list_entries(RkInferior *inferior)
{
    return list_entries(inferior, NULL);
}

GArray *rk_own_code_find_entries(RkInferior *inferior, const char *name)
{
    return list_entries(inferior, name);
}
