#include "node/target/vdso.h"

#include "common/base/scoped.h"
#include "node/target/maps.h"

#include <string.h>

static const uint8_t zeros[RK_VDSO_SLOT_BYTES];

uint64_t rk_vdso_find(pid_t tid, RkVdsoSlot slot)
{
    g_autoptr(RkMaps) maps = rk_maps_read(tid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (g_strcmp0(mapping->path, "[vdso]") == 0) {
            return mapping->end - slot * RK_VDSO_SLOT_BYTES;
        }
    }
    return 0;
}

bool rk_vdso_has(int memory, uint64_t address, const uint8_t code[RK_VDSO_SLOT_BYTES])
{
    uint8_t bytes[RK_VDSO_SLOT_BYTES];
    return pread(memory, bytes, sizeof bytes, (off_t)address) == sizeof bytes &&
           memcmp(bytes, code, sizeof bytes) == 0;
}

static bool replace(int memory, uint64_t address, const uint8_t *old, const uint8_t *new)
{
    return rk_vdso_has(memory, address, old) &&
           pwrite(memory, new, RK_VDSO_SLOT_BYTES, (off_t)address) == RK_VDSO_SLOT_BYTES;
}

bool rk_vdso_store(int memory, uint64_t address, const uint8_t code[RK_VDSO_SLOT_BYTES])
{
    return replace(memory, address, zeros, code) || rk_vdso_has(memory, address, code);
}

void rk_vdso_erase(int memory, uint64_t address, const uint8_t code[RK_VDSO_SLOT_BYTES])
{
    replace(memory, address, code, zeros);
}
