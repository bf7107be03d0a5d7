#include "node/control/extension_entries.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/python_hook.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/run_ops.h"
#include "node/control/python_link.h"
#include "node/symbols/names.h"

#include <string.h>

enum {
    MAX_EXTENSION_ENTRIES = 128, // Each takes gdb some milliseconds.
};

// A regular expression on linker symbols. The last are Cython's special methods, which Python calls
// through its slots.
static const char extension_entries[] =
    "^_ZN8pybind1112cpp_function10dispatcherE[^.]*$|"
    "^_ZN8nanobind6detailL?\\d+nb_func_vectorcall[^.]*$|"
    "^__Pyx_CyFunction_(Vectorcall_[A-Z_]+|CallAsMethod)$|"
    "^__pyx_pw_\\w+\\d__(init|cinit|call|getitem|setitem|len|i?add|i?sub|"
    "i?mul|matmul)__$";

// Returns the flag that says whether @inferior's step relies on the entries' breakpoints.
static bool *needs_entries(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(bool)};
    return rk_inferior_part(inferior, &part);
}

static const RkBinary *open_if_users(const RkInferior *inferior, const RkLibrary *library)
{
    const RkBinary *binary =
        library && !rk_path_is_system_or_runtime(library->path)
            ? rk_binary_cache_open(inferior->pool->binary_cache, library->path, NULL)
            : NULL;
    return binary && binary->units->len > 0 && !rk_binary_is_foreign(binary) ? binary : NULL;
}

bool rk_extension_entries_lead_to(RkInferior *inferior, uint64_t address)
{
    return open_if_users(inferior, rk_library_at(inferior, address)) != NULL;
}

// Returns the interned names of the entries in @binary.
static const GPtrArray *list_extension_entries(RkPool *pool, const RkBinary *binary)
{
    static const RkPoolCache by_binary = {.free_value = (GDestroyNotify)g_ptr_array_unref};
    GHashTable *known = rk_pool_cache(pool, &by_binary);
    GPtrArray *names = g_hash_table_lookup(known, binary);
    if (names) {
        return names;
    }
    g_hash_table_insert(known, (gpointer)binary, names = g_ptr_array_new());
    g_autoptr(GRegex) regex =
        g_regex_new(extension_entries, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
    for (int i = 0, count = dwfl_module_getsymtab(binary->module); i < count; i++) {
        GElf_Sym symbol;
        const char *name = dwfl_module_getsym(binary->module, i, &symbol, NULL), *language;
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
            g_regex_match(regex, name, 0, NULL)) {
            g_ptr_array_add(names, (gpointer)rk_name_from_symbol(name, false, &language));
        }
    }
    return names;
}

void rk_extension_entries_add(RkInferior *inferior, const char *name)
{
    GHashTable *open = inferior->instance->extension_entries;
    *needs_entries(inferior) = true;
    if (!g_hash_table_contains(open, name)) {
        int number = inferior->backend->run->insert_internal_breakpoint(inferior, name);
        g_hash_table_insert(open, (gpointer)name, GINT_TO_POINTER(number));
    }
}

void rk_extension_entries_open(RkInferior *inferior)
{
    uint64_t ranges[RK_PYTHON_MAX_RANGES][2] = {{0}};
    size_t n_ranges = 0;
    bool has_ffi = false;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        const RkBinary *binary = open_if_users(inferior, library);
        if (binary && n_ranges < RK_PYTHON_MAX_RANGES) {
            ranges[n_ranges][0] = library->start;
            ranges[n_ranges++][1] = library->end;
            g_ptr_array_extend(names, (GPtrArray *)list_extension_entries(inferior->pool, binary),
                               NULL, NULL);
        } else if (rk_text_matches(rk_text_basename(library->path), "libffi*")) {
            inferior->backend->inspect->read_symbols(inferior, library);
            has_ffi = true;
        }
    }
    rk_python_write(inferior, offsetof(RkPythonHook, ranges), ranges, sizeof ranges);
    if (has_ffi && n_ranges > 0) {
        rk_extension_entries_add(inferior, rk_text_intern("ffi_call"));
    }
    for (size_t i = 0; i < MIN(names->len, MAX_EXTENSION_ENTRIES); i++) {
        rk_extension_entries_add(inferior, names->pdata[i]);
    }
}

static gboolean has_number(gpointer name G_GNUC_UNUSED, gpointer number, gpointer wanted)
{
    return number == wanted;
}

bool rk_extension_entries_are_hit(const RkInferior *inferior, const RkStopEvent *event)
{
    return event->breakpoint && g_hash_table_find(inferior->instance->extension_entries, has_number,
                                                  GINT_TO_POINTER(event->breakpoint)) != NULL;
}

static gboolean close_entry(gpointer name G_GNUC_UNUSED, gpointer number, gpointer data)
{
    RkInferior *inferior = data;
    inferior->backend->run->remove_internal_breakpoint(inferior, GPOINTER_TO_INT(number));
    return true;
}

void rk_extension_entries_close(RkInferior *inferior)
{
    *needs_entries(inferior) = false;
    RK_FOREACH (const RkInferior, other, inferior->instance->inferiors) {
        if (other->state < RK_ENDED && *needs_entries(other)) {
            return;
        }
    }
    g_hash_table_foreach_remove(inferior->instance->extension_entries, close_entry, inferior);
}
