#include "gdb/placement.h"

#include "base/scoped.h"
#include "base/text.h"
#include "gdb/libraries.h"
#include "symbols/names.h"

#include <string.h>

// One breakpoint in one binary.
typedef struct {
    RkInferior *inferior;
    const RkBreakpointUse *use;
    const RkLibrary *library; // NULL for the program. Waiting for gdb may move it.
    const char *library_path;
    RkBinary *binary;
    const RkSpot *spot;
} Site;

const RkPlacement *rk_placement_find(const RkInferior *inferior, uint32_t number, uint64_t address)
{
    RK_FOREACH_VALUE (const RkPlacement, placement, inferior->placements) {
        if (placement->number == number && placement->address == address) {
            return placement;
        }
    }
    return NULL;
}

bool rk_placements_have_added(const RkInferior *inferior, uint32_t number)
{
    RK_FOREACH_VALUE (const RkPlacement, placement, inferior->placements) {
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
    RK_FOREACH_VALUE (const uint64_t, own, site->spot->sites) {
        if (*own == address) {
            return true;
        }
    }
    if (site->spot->optimisation && !g_str_equal(site->spot->optimisation, "-O0")) {
        return false;
    }
    g_autoptr(GArray) frames = rk_frames_new();
    rk_debug_info_describe(site->binary->debug_info, address, &(RkFrame){0}, frames);
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (frame->function && site->spot->function &&
            rk_name_shorten(frame->function) == rk_name_shorten(site->spot->function)) {
            return true;
        }
    }
    return false;
}

static void note(const Site *site, uint64_t address, int gdb_number)
{
    RkPlacement placement = {site->use->number, address, gdb_number, site->library_path};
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
    bool has_code = site->spot->state >= RK_SPOT_MOVED, has_right = false;
    g_autoptr(json_t) locations = rk_breakpoint_list_locations(inferior, site->use->gdb_number);
    for (size_t i = 0; i < json_array_size(locations); i++) {
        const json_t *location = json_array_get(locations, i);
        uint64_t address = rk_mi_number(location, "addr"), bias;
        if (rk_library_at(inferior, address) != site->library ||
            rk_placement_find(inferior, site->use->number, address)) {
            continue;
        }
        if (has_code && (rk_mi_number(location, "line") == site->spot->line ||
                         !rk_library_find_bias(inferior, site->library, site->binary, &bias) ||
                         is_as_good(site, address - bias))) {
            has_right = true;
            continue;
        }
        const char *name = rk_mi_text(location, "number");
        rk_gdb_send(inferior->group->gdb, NULL, NULL, "-break-disable %s%s", name,
                    strchr(name, '.') ? "" : ".1");
        note(site, address, 0);
    }
    return has_right;
}

static void correct(RkInferior *inferior, const RkBreakpointUse *use, const RkLocation *location,
                    const RkLibrary *library)
{
    const char *path = library ? library->path : inferior->group->program;
    Site site = {inferior, use, library, library ? library->path : NULL};
    if (rk_path_is_systems(path) ||
        !(site.binary = rk_shelf_open(inferior->crew->shelf, path, NULL))) {
        return;
    }
    site.spot = rk_spot_find(site.binary, location);
    uint64_t bias;
    if (site.spot->state < RK_SPOT_EMPTY || check_locations(&site) ||
        site.spot->state == RK_SPOT_EMPTY ||
        !rk_library_find_bias(inferior, library, site.binary, &bias)) {
        return;
    }
    RK_FOREACH_VALUE (const uint64_t, address, site.spot->sites) {
        if (!rk_placement_find(inferior, use->number, *address + bias)) {
            add(&site, *address + bias);
        }
    }
}

void rk_placements_correct(RkInferior *inferior, const RkBreakpointUse *use,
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
    int gdb_number = g_array_index(inferior->placements, RkPlacement, index).gdb_number;
    if (gdb_number) {
        rk_gdb_send(inferior->group->gdb, NULL, NULL, "-break-delete %d", gdb_number);
    }
    g_array_remove_index_fast(inferior->placements, index);
}

void rk_placements_drop(RkInferior *head, uint32_t number)
{
    for (size_t i = head->placements->len; i-- > 0;) {
        if (g_array_index(head->placements, RkPlacement, i).number == number) {
            forget(head, i);
        }
    }
    RK_FOREACH (RkInferior, worker, head->workers) {
        rk_placements_drop(worker, number);
    }
}

void rk_placements_prune(RkInferior *inferior)
{
    for (size_t i = inferior->placements->len; i-- > 0;) {
        const RkPlacement *placement = &g_array_index(inferior->placements, RkPlacement, i);
        const RkLibrary *library = rk_library_at(inferior, placement->address);
        if (placement->path != (library ? library->path : NULL)) {
            forget(inferior, i);
        }
    }
}

void rk_placements_clear(RkInferior *inferior)
{
    while (inferior->placements->len > 0) {
        forget(inferior, 0);
    }
}
