#include "node/control/breakpoint_locations.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/libraries.h"
#include "node/symbols/names.h"

#include <string.h>

// One breakpoint in one binary.
typedef struct {
    RkInferior *inferior;
    const RkBreakpointUse *use;
    const RkLibrary *library; // NULL for the program. Waiting for gdb may move it.
    const char *library_path;
    RkBinary *binary;
    const RkLocationLookup *lookup;
} Site;

const RkCorrectedLocation *rk_corrected_location_find(const RkInferior *inferior, uint32_t number,
                                                      uint64_t address)
{
    RK_FOREACH_VALUE (const RkCorrectedLocation, placement, inferior->placements) {
        if (placement->number == number && placement->address == address) {
            return placement;
        }
    }
    return NULL;
}

bool rk_corrected_locations_have_added(const RkInferior *inferior, uint32_t number)
{
    RK_FOREACH_VALUE (const RkCorrectedLocation, placement, inferior->placements) {
        if (placement->number == number && placement->gdb_number) {
            return true;
        }
    }
    return false;
}

// From a function's first lines gdb moves past the prologue, and that is right. In optimised code
// it may take whole statements for the prologue.
static bool is_as_good(const Site *site, uint64_t address)
{
    RK_FOREACH_VALUE (const uint64_t, own, site->lookup->sites) {
        if (*own == address) {
            return true;
        }
    }
    if (site->lookup->optimisation && !g_str_equal(site->lookup->optimisation, "-O0")) {
        return false;
    }
    g_autoptr(GArray) frames = rk_frames_new();
    rk_debug_info_describe(site->binary->debug_info, address, &(RkFrame){0}, frames);
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (frame->function && site->lookup->function &&
            rk_name_shorten(frame->function) == rk_name_shorten(site->lookup->function)) {
            return true;
        }
    }
    return false;
}

static void note(const Site *site, uint64_t address, int gdb_number)
{
    RkCorrectedLocation placement = {site->use->number, address, gdb_number, site->library_path};
    g_array_append_val(site->inferior->placements, placement);
}

// gdb puts an address into each of its inferiors, where it may be the middle of an instruction. So
// the others are given a harmless one.
static void add(const Site *site, uint64_t address)
{
    RkInferior *inferior = site->inferior;
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *arguments = g_strdup_printf(
        "--language c -- \"*($_inferior == %d ? %#" G_GINT64_MODIFIER "x : (long)&abort)\"",
        inferior->number, address);
    rk_inferior_catch(inferior, &inferior->catches_execs, "exec");
    rk_inferior_catch(inferior, &inferior->catches_unloads, "unload");
    const RkMiCall *call = rk_inferior_send(inferior, batch, "-break-insert", arguments);
    rk_mi_batch_await(batch);
    note(site, address, (int)rk_mi_number(json_object_get(call->result, "bkpt"), "number"));
}

// Returns whether any of gdb's places is right.
static bool check_locations(const Site *site)
{
    RkInferior *inferior = site->inferior;
    bool has_code = site->lookup->state >= RK_LOOKUP_MOVED, has_right = false;
    g_autoptr(json_t) locations = rk_breakpoint_list_locations(inferior, site->use->gdb_number);
    for (size_t i = 0; i < json_array_size(locations); i++) {
        const json_t *location = json_array_get(locations, i);
        uint64_t address = rk_mi_number(location, "addr"), bias;
        if (rk_library_at(inferior, address) != site->library ||
            rk_corrected_location_find(inferior, site->use->number, address)) {
            continue;
        }
        if (has_code && (rk_mi_number(location, "line") == site->lookup->line ||
                         !rk_library_find_bias(inferior, site->library, site->binary, &bias) ||
                         is_as_good(site, address - bias))) {
            has_right = true;
            continue;
        }
        const char *name = rk_mi_text(location, "number");
        rk_gdb_send(inferior->instance->gdb, NULL, NULL, "-break-disable %s%s", name,
                    strchr(name, '.') ? "" : ".1");
        note(site, address, 0);
    }
    return has_right;
}

static void correct(RkInferior *inferior, const RkBreakpointUse *use, const RkLocation *location,
                    const RkLibrary *library)
{
    const char *path = library ? library->path : inferior->instance->program;
    Site site = {inferior, use, library, library ? library->path : NULL};
    if (rk_path_is_systems(path) ||
        !(site.binary = rk_binary_cache_open(inferior->pool->binary_cache, path, NULL))) {
        return;
    }
    site.lookup = rk_location_look_up(site.binary, location);
    uint64_t bias;
    if (site.lookup->state < RK_LOOKUP_EMPTY || check_locations(&site) ||
        site.lookup->state == RK_LOOKUP_EMPTY ||
        !rk_library_find_bias(inferior, library, site.binary, &bias)) {
        return;
    }
    RK_FOREACH_VALUE (const uint64_t, address, site.lookup->sites) {
        if (!rk_corrected_location_find(inferior, use->number, *address + bias)) {
            add(&site, *address + bias);
        }
    }
}

void rk_breakpoint_correct_locations(RkInferior *inferior, const RkBreakpointUse *use,
                                     const RkLocation *location)
{
    correct(inferior, use, location, NULL);
    // Waiting for gdb may change the list.
    for (size_t i = 0; i < inferior->libraries->len; i++) {
        correct(inferior, use, location, &g_array_index(inferior->libraries, RkLibrary, i));
    }
}

static void forget(RkInferior *inferior, size_t index)
{
    int gdb_number = g_array_index(inferior->placements, RkCorrectedLocation, index).gdb_number;
    if (gdb_number) {
        rk_gdb_send(inferior->instance->gdb, NULL, NULL, "-break-delete %d", gdb_number);
    }
    g_array_remove_index_fast(inferior->placements, index);
}

void rk_corrected_locations_drop(RkInferior *head, uint32_t number)
{
    for (size_t i = head->placements->len; i-- > 0;) {
        if (g_array_index(head->placements, RkCorrectedLocation, i).number == number) {
            forget(head, i);
        }
    }
    RK_FOREACH (RkInferior, worker, head->workers) {
        rk_corrected_locations_drop(worker, number);
    }
}

void rk_corrected_locations_prune(RkInferior *inferior)
{
    for (size_t i = inferior->placements->len; i-- > 0;) {
        const RkCorrectedLocation *placement =
            &g_array_index(inferior->placements, RkCorrectedLocation, i);
        const RkLibrary *library = rk_library_at(inferior, placement->address);
        if (placement->path != (library ? library->path : NULL)) {
            forget(inferior, i);
        }
    }
}

void rk_corrected_locations_clear(RkInferior *inferior)
{
    while (inferior->placements->len > 0) {
        forget(inferior, 0);
    }
}
