#include "node/gdb/vendor.h"

#include "common/base/text.h"
#include "node/doctor/linkage.h"
#include "node/target/maps.h"

#include <inttypes.h>
#include <string.h>

static const RkVendor *const vendors[] = {&rk_vendor_cuda, &rk_vendor_rocm};

const RkVendor *rk_vendor_of_debugger(const char *debugger)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++) {
        if (g_str_has_prefix(rk_text_basename(debugger), vendors[i]->program)) {
            return vendors[i];
        }
    }
    return NULL;
}

const RkVendor *rk_vendor_of_runtime(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++) {
        if (rk_text_matches(rk_text_basename(path), vendors[i]->libraries)) {
            return vendors[i];
        }
    }
    return NULL;
}

static const RkVendor *find_kernels(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++) {
        if (rk_file_has_section(path, vendors[i]->section)) {
            return vendors[i];
        }
    }
    return NULL;
}

// A runtime alone says little, since an MPI that knows GPUs loads it into every program.
const RkVendor *rk_vendor_of_process(RkGdbPool *pool, pid_t pid)
{
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    for (size_t i = 0; maps && i < maps->mappings->len; i++) {
        const RkMapping *mapping = &g_array_index(maps->mappings, RkMapping, i);
        const char *path = mapping->executable ? rk_text_intern(mapping->path) : NULL;
        gpointer vendor = NULL;
        if (path && !g_hash_table_lookup_extended(pool->vendors, path, NULL, &vendor)) {
            vendor = (gpointer)find_kernels(path);
            g_hash_table_insert(pool->vendors, (gpointer)path, vendor);
        }
        if (vendor) {
            return vendor;
        }
    }
    return NULL;
}

void rk_vendor_read_index(const char *text, uint64_t index[3])
{
    char *at = (char *)(text ? text : "");
    for (size_t i = 0; i < 3; i++) {
        at += strcspn(at, G_CSET_DIGITS);
        index[i] = g_ascii_strtoull(at, &at, 10);
    }
}

static const char *format(const uint64_t value[3], uint64_t usual)
{
    return value[1] == usual && value[2] == usual
               ? rk_text_intern_printf("%" PRIu64, value[0])
               : rk_text_intern_printf("(%" PRIu64 ",%" PRIu64 ",%" PRIu64 ")", value[0], value[1],
                                       value[2]);
}

const char *rk_vendor_format_index(const char *text)
{
    uint64_t index[3];
    rk_vendor_read_index(text, index);
    return format(index, 0);
}

static const char *format_shape(const uint64_t shape[3])
{
    return format(shape, 1);
}

void rk_vendor_describe_kernel(GString *text, const char *call, const uint64_t grid[3],
                               const uint64_t block[3], uint64_t n_running_blocks)
{
    size_t length = strcspn(call, "(");
    while (g_str_has_prefix(call + length, "(anonymous ")) {
        length += 1 + strcspn(call + length + 1, "(");
    }
    g_string_append_printf(
        text, "%.*s <<<%s, %s>>>, %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " blocks running\n",
        (int)length, call, format_shape(grid), format_shape(block), n_running_blocks,
        grid[0] * MAX(grid[1], 1) * MAX(grid[2], 1));
}
