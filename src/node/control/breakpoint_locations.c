#include "node/control/breakpoint_locations.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/breakpoint_ops.h"
#include "node/backend/libraries.h"
#include "node/control/user_libraries.h"
#include "node/control/worker_group.h"
#include "node/symbols/names.h"

// One breakpoint in one binary.
typedef struct {
    RkInferior *inferior;
    const RkRankBreakpoint *breakpoint;
    const RkLibrary *library; // NULL for the program. Stale after a wait for gdb.
    const char *library_path;
    RkBinary *binary;
    const RkLocationLookup *lookup;
} Site;

static void part_clear(void *corrections)
{
    g_clear_pointer((GArray **)corrections, g_array_unref);
}

static const RkInferiorPart part = {sizeof(GArray *), part_clear};

// Returns the RkCorrectedLocations of this one process.
static GArray *corrections_of(const RkInferior *inferior)
{
    GArray **corrections = rk_inferior_part(inferior, &part);
    if (!*corrections) {
        *corrections = g_array_new(false, true, sizeof(RkCorrectedLocation));
    }
    return *corrections;
}

const RkCorrectedLocation *rk_corrected_location_find(const RkInferior *inferior, uint32_t number,
                                                      uint64_t address)
{
    RK_FOREACH_VALUE (const RkCorrectedLocation, correction, corrections_of(inferior)) {
        if (correction->number == number && correction->address == address) {
            return correction;
        }
    }
    return NULL;
}

GArray *rk_corrected_locations_list_added(const RkInferior *inferior, uint32_t number)
{
    GArray *added = g_array_new(false, false, sizeof(uint64_t));
    RK_FOREACH_VALUE (const RkCorrectedLocation, correction, corrections_of(inferior)) {
        if (correction->number == number && correction->backend_number) {
            g_array_append_val(added, correction->address);
        }
    }
    return added;
}

bool rk_corrected_locations_have_added(const RkInferior *inferior, uint32_t number)
{
    g_autoptr(GArray) added = rk_corrected_locations_list_added(inferior, number);
    return added->len > 0;
}

// Tests whether gdb's @address will do for the line. gdb rightly moves a breakpoint on a function's
// first lines past the prologue, but in optimised code it may take whole statements for the
// prologue.
static bool is_as_good(const Site *site, uint64_t address)
{
    RK_FOREACH_VALUE (const uint64_t, own, site->lookup->sites) {
        if (*own == address) {
            return true;
        }
    }
    if (site->lookup->is_misleading ||
        (site->lookup->optimisation && !g_str_equal(site->lookup->optimisation, "-O0"))) {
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

static void note(const Site *site, uint64_t address, int backend_number, int level)
{
    RkCorrectedLocation correction = {site->breakpoint->spec.number, address, backend_number,
                                      site->library_path, level};
    g_array_append_val(corrections_of(site->inferior), correction);
}

// @address is the file's own.
static int find_level(const Site *site, uint64_t address)
{
    g_autoptr(GArray) frames = rk_frames_new();
    if (site->lookup->is_misleading) {
        rk_debug_info_describe(site->binary->debug_info, address, &(RkFrame){0}, frames);
    }
    for (size_t level = 0; level < frames->len; level++) {
        const RkFrame *frame = rk_frames_at(frames, frames->len - 1 - level);
        if (frame->file == site->lookup->file && frame->line == site->lookup->line) {
            return (int)level;
        }
    }
    return 0;
}

static void add(const Site *site, uint64_t address, int level)
{
    RkInferior *inferior = site->inferior;
    const RkBreakpointOps *ops = inferior->backend->breakpoint;
    // After an exec or a library's unloading, this address may hold other code. Catch both, so that
    // the location can be removed.
    ops->catch_event(inferior, RK_CATCH_EXEC);
    ops->catch_event(inferior, RK_CATCH_UNLOAD);
    note(site, address, ops->insert_at_address(inferior, address), level);
}

// Disables gdb's wrong locations in the binary. Returns whether any is right.
static bool check_locations(const Site *site)
{
    RkInferior *inferior = site->inferior;
    const RkBreakpointOps *ops = inferior->backend->breakpoint;
    int backend_number = site->breakpoint->backend_number;
    bool has_code = site->lookup->state >= RK_LOOKUP_MOVED, has_right = false;
    g_autoptr(GArray) locations = ops->list_locations(inferior, backend_number);
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        uint64_t address = location->address, bias;
        if (rk_library_at(inferior, address) != site->library ||
            rk_corrected_location_find(inferior, site->breakpoint->spec.number, address)) {
            continue;
        }
        if (has_code && ((location->line == site->lookup->line && !site->lookup->is_misleading) ||
                         !rk_library_find_bias(inferior, site->library, site->binary, &bias) ||
                         is_as_good(site, address - bias))) {
            has_right = true;
            continue;
        }
        ops->disable_location(inferior, backend_number, location->index);
        note(site, address, 0, 0);
    }
    return has_right;
}

static void correct(RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                    const RkLocation *location, const RkLibrary *library)
{
    const char *path = rk_library_path(inferior, library);
    Site site = {inferior, breakpoint, library, library ? library->path : NULL};
    if (rk_path_is_system_or_runtime(path) ||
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
        if (!rk_corrected_location_find(inferior, breakpoint->spec.number, *address + bias)) {
            add(&site, *address + bias, find_level(&site, *address));
        }
    }
}

void rk_breakpoint_correct_locations(RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                                     const RkLocation *location)
{
    correct(inferior, breakpoint, location, NULL);
    // By index, since a library may be loaded during a wait for gdb.
    for (size_t i = 0; i < inferior->libraries->len; i++) {
        correct(inferior, breakpoint, location, &g_array_index(inferior->libraries, RkLibrary, i));
    }
}

static void undo(RkInferior *inferior, size_t index)
{
    int backend_number =
        g_array_index(corrections_of(inferior), RkCorrectedLocation, index).backend_number;
    if (backend_number) {
        inferior->backend->breakpoint->remove(inferior, backend_number);
    }
    g_array_remove_index_fast(corrections_of(inferior), index);
}

void rk_corrected_locations_drop(RkInferior *inferior, uint32_t number)
{
    for (size_t i = corrections_of(inferior)->len; i-- > 0;) {
        if (g_array_index(corrections_of(inferior), RkCorrectedLocation, i).number == number) {
            undo(inferior, i);
        }
    }
    RK_FOREACH (RkInferior, worker, rk_workers_list(inferior)) {
        rk_corrected_locations_drop(worker, number);
    }
}

void rk_corrected_locations_prune(RkInferior *inferior)
{
    for (size_t i = corrections_of(inferior)->len; i-- > 0;) {
        const RkCorrectedLocation *correction =
            &g_array_index(corrections_of(inferior), RkCorrectedLocation, i);
        const RkLibrary *library = rk_library_at(inferior, correction->address);
        if (correction->path != (library ? library->path : NULL)) {
            undo(inferior, i);
        }
    }
}

void rk_corrected_locations_clear(RkInferior *inferior)
{
    while (corrections_of(inferior)->len > 0) {
        undo(inferior, 0);
    }
}
