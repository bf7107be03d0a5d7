#include "node/control/step_traps.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/run_ops.h"
#include "node/control/user_libraries.h"
#include "node/recovery/trap_port.h"

enum {
    MAX_BREAKPOINTS = 256, // Each takes gdb some milliseconds.
};

typedef struct {
    GHashTable *entries;     // From a watched address to its RkFunctionEntry.
    GHashTable *breakpoints; // The same from the number of a breakpoint that stands in for a trap.
    GHashTable *ever_set;    // The addresses of all traps so far. A hit may be reported late.
    bool has_traps;
    int load_catchpoint; // Its number while entries are watched, since a new library has more.

    // The first exception is caught by a trap, which costs next to nothing. That cannot be passed
    // and stay, so a breakpoint of gdb's then takes over.
    GArray *handlers; // The uint64_t addresses of RK_BEGIN_CATCH that have traps.
    uint64_t stack_pointer;
    GArray *handler_breakpoints; // Their int numbers.
} Traps;

static void traps_clear(void *data)
{
    Traps *traps = data;
    if (traps->entries) {
        g_hash_table_unref(traps->entries);
        g_hash_table_unref(traps->breakpoints);
        g_hash_table_unref(traps->ever_set);
        g_array_unref(traps->handlers);
        g_array_unref(traps->handler_breakpoints);
    }
}

static Traps *traps_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Traps), traps_clear};
    Traps *traps = rk_inferior_part(inferior, &part);
    if (!traps->entries) {
        *traps = (Traps){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                         g_hash_table_new(NULL, NULL),
                         .handlers = g_array_new(false, false, sizeof(uint64_t)),
                         .handler_breakpoints = g_array_new(false, false, sizeof(int))};
    }
    return traps;
}

// Sets the traps at the handlers and at @entries, which may be NULL.
static bool set_traps(RkInferior *inferior, const GArray *entries)
{
    Traps *traps = traps_of(inferior);
    g_autoptr(GArray) addresses = g_array_copy(traps->handlers);
    for (size_t i = 0; entries && i < MIN(entries->len, RK_MAX_TRAPS); i++) {
        g_array_append_val(addresses, g_array_index(entries, RkEntry, i).address);
    }
    if (addresses->len == 0 && !traps->has_traps) {
        return true;
    }
    RK_FOREACH_VALUE (const uint64_t, address, addresses) {
        g_hash_table_add(traps->ever_set, GSIZE_TO_POINTER(*address));
    }
    traps->has_traps = addresses->len > 0;
    return inferior->backend->run->set_traps(inferior, (uint64_t *)addresses->data, addresses->len);
}

// Returns the address of RK_BEGIN_CATCH in @binary, or 0.
static uint64_t find_begin_catch(RkPool *pool, const RkBinary *binary)
{
    static const RkPoolCache by_binary = {0};
    GHashTable *known = rk_pool_cache(pool, &by_binary);
    if (!g_hash_table_contains(known, binary)) {
        GElf_Addr found = 0, address;
        for (int i = 0, count = dwfl_module_getsymtab(binary->module); !found && i < count; i++) {
            GElf_Sym symbol;
            const char *name =
                dwfl_module_getsym_info(binary->module, i, &symbol, &address, NULL, NULL, NULL);
            if (name && symbol.st_shndx != SHN_UNDEF && g_str_equal(name, RK_BEGIN_CATCH)) {
                found = address;
            }
        }
        g_hash_table_insert(known, (gpointer)binary, GSIZE_TO_POINTER(found));
    }
    return GPOINTER_TO_SIZE(g_hash_table_lookup(known, binary));
}

// The C++ library may be linked statically into what the user has built.
static void add_handler(RkInferior *inferior, const RkLibrary *library)
{
    const char *path = rk_library_path(inferior, library);
    const RkBinary *binary = rk_file_may_be_users(inferior, path) ||
                                     rk_text_matches(rk_text_basename(path), "libstdc++.* libc++*")
                                 ? rk_binary_cache_open(inferior->pool->binary_cache, path, NULL)
                                 : NULL;
    uint64_t address = binary ? find_begin_catch(inferior->pool, binary) : 0, bias;
    if (address && rk_library_find_bias(inferior, library, binary, &bias)) {
        address += bias;
        g_array_append_val(traps_of(inferior)->handlers, address);
    }
}

// gdb itself passes the exceptions that are caught further in, and those of other threads.
static void replace_handler_traps(RkInferior *inferior)
{
    Traps *traps = traps_of(inferior);
    const RkRunOps *run = inferior->backend->run;
    RK_FOREACH_VALUE (const uint64_t, address, traps->handlers) {
        run->remove_trap(inferior, *address);
        // The call has put its return address on the stack.
        int number = run->insert_stack_breakpoint(inferior, *address,
                                                  traps->stack_pointer - sizeof(uint64_t));
        g_array_append_val(traps->handler_breakpoints, number);
    }
    g_array_set_size(traps->handlers, 0);
}

void rk_step_traps_watch_handlers(RkInferior *inferior, int level)
{
    if (!rk_libraries_have_users_cpp(inferior)) {
        return;
    }
    Traps *traps = traps_of(inferior);
    add_handler(inferior, NULL);
    RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
        add_handler(inferior, library);
    }
    if (traps->handlers->len > 0) {
        traps->stack_pointer = inferior->backend->inspect->read_stack_pointer(inferior, level);
        if (!set_traps(inferior, NULL)) {
            replace_handler_traps(inferior);
        }
    }
}

static gboolean remove_breakpoint(gpointer number, gpointer function G_GNUC_UNUSED, gpointer data)
{
    RkInferior *inferior = data;
    inferior->backend->run->remove_internal_breakpoint(inferior, GPOINTER_TO_INT(number));
    return true;
}

// They are set by line, since gdb would put one by address into its other processes too.
static bool set_breakpoints(RkInferior *inferior, const GArray *entries)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH_VALUE (const RkEntry, entry, entries) {
        const RkFunctionEntry *function = entry->function;
        if (g_hash_table_size(places) == MAX_BREAKPOINTS) {
            return false;
        }
        if (!function->file || g_strcmp0(function->row_file, function->file) != 0) {
            continue;
        }
        g_autofree char *place =
            g_strdup_printf("'%s':%u", rk_text_basename(function->file), function->row_line);
        int number = g_hash_table_add(places, g_strdup(place))
                         ? inferior->backend->run->insert_internal_breakpoint(inferior, place)
                         : 0;
        if (number) {
            g_hash_table_insert(traps_of(inferior)->breakpoints, GINT_TO_POINTER(number),
                                (gpointer)function);
        }
    }
    return true;
}

bool rk_step_traps_watch_entries(RkInferior *inferior, GArray *entries)
{
    g_autoptr(GArray) taken = entries;
    Traps *traps = traps_of(inferior);
    if (taken && !traps->load_catchpoint) {
        traps->load_catchpoint = inferior->backend->run->insert_load_catchpoint(inferior);
    }
    g_hash_table_remove_all(traps->entries);
    g_hash_table_foreach_remove(traps->breakpoints, remove_breakpoint, inferior);
    if (!set_traps(inferior, taken) && taken) {
        set_traps(inferior, NULL);
        return set_breakpoints(inferior, taken);
    }
    for (size_t i = 0; taken && i < taken->len; i++) {
        const RkEntry *entry = &g_array_index(taken, RkEntry, i);
        g_hash_table_insert(traps->entries, GSIZE_TO_POINTER(entry->address),
                            (gpointer)entry->function);
    }
    return !taken || taken->len <= RK_MAX_TRAPS;
}

const RkFunctionEntry *rk_step_traps_find_entry(const RkInferior *inferior,
                                                const RkStopEvent *event)
{
    const Traps *traps = traps_of(inferior);
    const RkFunctionEntry *function =
        g_hash_table_lookup(traps->entries, GSIZE_TO_POINTER(event->frame.address));
    return function ? function
                    : g_hash_table_lookup(traps->breakpoints, GINT_TO_POINTER(event->breakpoint));
}

void rk_step_traps_pass(RkInferior *inferior, uint64_t address)
{
    g_hash_table_remove(traps_of(inferior)->entries, GSIZE_TO_POINTER(address));
    inferior->backend->run->remove_trap(inferior, address);
}

void rk_step_traps_examine(RkInferior *inferior, RkStopEvent *event)
{
    const Traps *traps = traps_of(inferior);
    uint64_t address = event->frame.address;
    if (!rk_text_matches(event->signal, "SIGTRAP SIGSTOP") ||
        !g_hash_table_contains(traps->ever_set, GSIZE_TO_POINTER(address))) {
        return;
    }
    event->kind = RK_EVENT_INTERRUPTED;
    event->signal = event->signal_meaning = NULL;
    bool is_handler = false;
    RK_FOREACH_VALUE (const uint64_t, handler, traps->handlers) {
        is_handler |= *handler == address;
    }
    if (is_handler) {
        replace_handler_traps(inferior);
    } else if (!rk_step_traps_find_entry(inferior, event)) {
        rk_step_traps_pass(inferior, address);
    }
}

void rk_step_traps_clear(RkInferior *inferior)
{
    Traps *traps = traps_of(inferior);
    RK_FOREACH_VALUE (const int, number, traps->handler_breakpoints) {
        inferior->backend->run->remove_internal_breakpoint(inferior, *number);
    }
    if (traps->load_catchpoint) {
        inferior->backend->run->remove_internal_breakpoint(inferior, traps->load_catchpoint);
        traps->load_catchpoint = 0;
    }
    g_array_set_size(traps->handler_breakpoints, 0);
    g_array_set_size(traps->handlers, 0);
    rk_step_traps_watch_entries(inferior, NULL);
}
