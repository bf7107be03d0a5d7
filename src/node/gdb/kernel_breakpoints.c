#include "node/gdb/kernel_breakpoints.h"

#include "common/base/text.h"
#include "node/gdb/mi.h"
#include "node/target/maps.h"

typedef struct {
    GHashTable *numbers;
    // They spare reading the maps at each hit, and still hold once the process has gone.
    GHashTable *host_addresses;
} KernelBreakpoints;

static void kernel_breakpoints_clear(void *state)
{
    g_clear_pointer(&((KernelBreakpoints *)state)->numbers, g_hash_table_unref);
    g_clear_pointer(&((KernelBreakpoints *)state)->host_addresses, g_hash_table_unref);
}

static KernelBreakpoints *state_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(KernelBreakpoints), kernel_breakpoints_clear};
    KernelBreakpoints *state = rk_inferior_part(inferior, &part);
    if (!state->numbers) {
        *state = (KernelBreakpoints){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    }
    return state;
}

// The host's code is mapped from a program or library, and a GPU's from a device or not at all.
static bool is_on_host(const RkInferior *inferior, uint64_t address)
{
    GHashTable *known = state_of(inferior)->host_addresses;
    if (g_hash_table_contains(known, GSIZE_TO_POINTER(address))) {
        return true;
    }
    g_autoptr(RkMaps) maps = rk_maps_read(inferior->pid);
    const RkMapping *mapping = rk_maps_find(maps, address);
    bool is_hosts = mapping && mapping->executable && mapping->path &&
                    !rk_text_matches(mapping->path, "/dev/dri/* /dev/kfd /dev/nvidia*");
    if (is_hosts) {
        g_hash_table_add(known, GSIZE_TO_POINTER(address));
    }
    return is_hosts;
}

void rk_kernel_breakpoints_note(const RkInferior *inferior, const json_t *description)
{
    int number = (int)rk_mi_number(description, "number");
    if (!inferior->backend->gpu || rk_kernel_breakpoints_have(inferior, number)) {
        return;
    }
    const json_t *several = json_object_get(description, "locations");
    for (size_t i = 0; i < (several ? json_array_size(several) : 1); i++) {
        const json_t *location = several ? json_array_get(several, i) : description;
        uint64_t address = rk_mi_number(location, "addr");
        // cuda-gdb has a disabled location in a kernel whose module is loaded, but not yet its
        // code.
        bool is_in_place = !several || rk_text_matches(rk_mi_text(location, "enabled"), "y N*");
        if (address && is_in_place && !is_on_host(inferior, address)) {
            g_hash_table_add(state_of(inferior)->numbers, GINT_TO_POINTER(number));
        }
    }
}

bool rk_kernel_breakpoints_have(const RkInferior *inferior, int number)
{
    return g_hash_table_contains(state_of(inferior)->numbers, GINT_TO_POINTER(number));
}
