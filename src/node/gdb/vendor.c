#include "node/gdb/vendor.h"

#include "common/base/text.h"
#include "node/doctor/linkage.h"
#include "node/target/maps.h"

const RkVendor *const rk_vendors[] = {&rk_vendor_cuda, &rk_vendor_rocm};

const RkVendor *rk_vendor_of_runtime(const char *path)
{
    for (size_t i = 0; i < RK_N_VENDORS; i++) {
        if (rk_text_matches(rk_text_basename(path), rk_vendors[i]->libraries)) {
            return rk_vendors[i];
        }
    }
    return NULL;
}

static const RkVendor *find_kernels(const char *path)
{
    for (size_t i = 0; i < RK_N_VENDORS; i++) {
        if (rk_file_has_section(path, rk_vendors[i]->section)) {
            return rk_vendors[i];
        }
    }
    return NULL;
}

// A loaded runtime proves nothing, since a GPU-aware MPI loads one into every program.
const RkVendor *rk_vendor_of_process(RkPool *pool, pid_t pid)
{
    static const RkPoolCache by_interned_path = {0};
    GHashTable *known = rk_pool_cache(pool, &by_interned_path);
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    for (size_t i = 0; maps && i < maps->mappings->len; i++) {
        const RkMapping *mapping = &g_array_index(maps->mappings, RkMapping, i);
        const char *path = mapping->executable ? rk_text_intern(mapping->path) : NULL;
        gpointer vendor = NULL;
        if (path && !g_hash_table_lookup_extended(known, path, NULL, &vendor)) {
            vendor = (gpointer)find_kernels(path);
            g_hash_table_insert(known, (gpointer)path, vendor);
        }
        if (vendor) {
            return vendor;
        }
    }
    return NULL;
}
