#include "node/gdb/loader_stops.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

static RkLoaderLink *link_of(const RkInstance *instance)
{
    return rk_gdb_loader_link(rk_gdb_state(instance)->gdb);
}

// Returns false if @text is full.
static bool add_word(char *text, const char *word)
{
    size_t length = strlen(text);
    if (length + strlen(word) + 2 > RK_LOADER_TEXT_BYTES) {
        return false;
    }
    g_snprintf(text + length, RK_LOADER_TEXT_BYTES - length, "%s ", word);
    return true;
}

void rk_loader_stops_begin(RkInstance *instance)
{
    RkLoaderLink *link = link_of(instance);
    if (link) {
        add_word(link->mpi_libraries, rk_mpi_module_patterns());
    }
}

void rk_loader_stops_announce(RkInstance *instance, const char *patterns)
{
    RkLoaderLink *link = link_of(instance);
    if (link) {
        add_word(link->announced_libraries, patterns);
    }
}

void rk_loader_stops_want(RkInstance *instance, RkWantedLoads wanted)
{
    RkLoaderLink *link = link_of(instance);
    if (link && link->wanted < wanted) {
        link->wanted = wanted;
        link->generation++;
    }
}

// Returns what the symbols of a library without debug information must mention to have @location;
// "" if it needs no library; or NULL if that is not known.
static char *find_name(RkBreakpointKind kind, const char *location)
{
    if (rk_breakpoint_kind_is_watchpoint(kind)) {
        return g_strdup("");
    }
    if (kind == RK_BREAKPOINT_CATCH) {
        g_autofree char *event = g_strndup(location, strcspn(location, " "));
        return rk_text_matches(event, "throw rethrow catch")              ? g_strdup("__cxa_")
               : rk_text_matches(event, "syscall signal fork vfork exec") ? g_strdup("")
                                                                          : NULL;
    }
    // Mangling abbreviates the names in std, and the loader's own may be where gdb's breakpoint is.
    g_autoptr(GRegex) regex =
        g_regex_new("^(?!std::|_dl_|dl-)(?|(?:[^:\\s]*/)?([\\w+-]+\\.[\\w.+]+):\\w+|[+-]?\\d+()|"
                    "(?:\\w+::)*([A-Za-z_]\\w*))$",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, location, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

void rk_loader_stops_add_location(RkInstance *instance, RkBreakpointKind kind, const char *location)
{
    RkLoaderLink *link = link_of(instance);
    g_autofree char *name = link && location ? find_name(kind, location) : NULL;
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    if (name && (!*name || strstr(link->names, word))) {
        return;
    }
    if (name && add_word(link->names, g_strchomp(word))) {
        link->generation++;
    } else {
        rk_loader_stops_want(instance, RK_LOADS_ALL);
    }
}

static RkListState take_state(const RkInferior *inferior)
{
    RkLoaderLink *link = link_of(inferior->instance);
    for (size_t i = 0; link && i < MIN(link->n_slots, RK_MAX_LOADER_SLOTS); i++) {
        if (link->slots[i].pid == inferior->pid) {
            RkListState muted = link->slots[i].muted_state,
                        state = atomic_exchange(&link->slots[i].state, RK_LIST_CURRENT);
            return MAX(muted, state);
        }
    }
    return RK_LIST_CURRENT;
}

// gdb starts its list afresh whenever this setting is set.
static void drop_cached_list(RkInferior *inferior)
{
    g_autoptr(json_t) shown = rk_inferior_ask(inferior, "-gdb-show solib-search-path");
    const char *path = rk_mi_text(shown, "value");
    rk_inferior_console(inferior, NULL, "set solib-search-path %s", path ? path : "");
}

void rk_loader_stops_catch_up(const GPtrArray *inferiors)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        RkListState state = inferior->state < RK_ENDED ? take_state(inferior) : RK_LIST_CURRENT;
        if (state == RK_LIST_STALE_AND_CACHED) {
            drop_cached_list(inferior);
        }
        if (state != RK_LIST_CURRENT) {
            rk_gdb_inferior(inferior)->has_old_frames = true;
            // gdb reads the list before it looks for the libraries that match.
            rk_inferior_console(inferior, batch, "sharedlibrary%s",
                                rk_gdb_state(inferior->instance)->is_eager ? "" : " ^$");
        }
    }
    rk_mi_batch_await(batch);
}
