#include "node/control/arenas.h"

#include "common/base/scoped.h"
#include "node/backend/breakpoint_ops.h"
#include "node/backend/inferior.h"
#include "node/target/maps.h"

enum {
    // Half of a jump's reach. The rest is for the data that moved instructions refer to.
    MAX_DISTANCE = 1 << 30,
    LOWEST_ADDRESS = 1 << 16,
};

typedef struct {
    uint64_t start, free;
} Arena;

static void part_clear(void *arenas)
{
    g_clear_pointer((GArray **)arenas, g_array_unref);
}

static GArray *arenas_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(GArray *), part_clear};
    GArray **arenas = rk_inferior_part(inferior, &part);
    *arenas = *arenas ? *arenas : g_array_new(false, false, sizeof(Arena));
    return *arenas;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

// An arena goes right below a mapping. The heap grows upwards, and only the stack downwards.
static uint64_t find_gap(const RkInferior *inferior, uint64_t near)
{
    g_autoptr(RkMaps) maps = rk_maps_read(inferior->pid);
    uint64_t best = 0, gap_start = LOWEST_ADDRESS;
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        uint64_t start = mapping->start - RK_ARENA_BYTES;
        if (mapping->start >= gap_start + RK_ARENA_BYTES &&
            g_strcmp0(mapping->path, "[stack]") != 0 &&
            distance(start, near) < (best ? distance(best, near) : MAX_DISTANCE)) {
            best = start;
        }
        gap_start = mapping->end;
    }
    return best;
}

RkPatchStatus rk_arenas_find_room(RkInferior *inferior, uint64_t near, uint64_t *start)
{
    RK_FOREACH_VALUE (const Arena, arena, arenas_of(inferior)) {
        if (distance(arena->start, near) < MAX_DISTANCE &&
            arena->free + RK_MAX_TRAMPOLINE_BYTES < arena->start + RK_ARENA_BYTES) {
            *start = arena->free;
            return RK_PATCH_DONE;
        }
    }
    *start = find_gap(inferior, near);
    RkPatchOrder order = {RK_PATCH_MAP_ARENA, *start};
    RkPatchStatus status =
        *start ? inferior->backend->breakpoint->order_patch(inferior, &order, NULL).status
               : RK_PATCH_REFUSED;
    Arena arena = {*start, *start};
    g_array_append_vals(arenas_of(inferior), &arena, status == RK_PATCH_DONE);
    return status;
}

void rk_arenas_use(RkInferior *inferior, uint64_t end)
{
    RK_FOREACH_VALUE (Arena, arena, arenas_of(inferior)) {
        arena->free = end - arena->start < RK_ARENA_BYTES ? end : arena->free;
    }
}

void rk_arenas_forget(RkInferior *inferior)
{
    g_array_set_size(arenas_of(inferior), 0);
}
