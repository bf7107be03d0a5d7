#include "node/target/served_pages.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"

#include <fcntl.h>

// In an entry of /proc/PID/pagemap: the page is in memory, or in swap.
#define PRESENT_OR_SWAPPED (UINT64_C(3) << 62)

typedef struct {
    uint64_t start, end;
    char *path; // As we reach it.
    bool has_answered;
} Range;

struct RkServedPages {
    pid_t tid;
    GArray *ranges; // In rising order.
};

static void range_clear(gpointer range)
{
    g_free(((Range *)range)->path);
}

RkServedPages *rk_served_pages_new(pid_t tid, const RkMaps *maps)
{
    if (!rk_any_file_may_hang()) {
        return NULL;
    }
    RkServedPages pages = {tid, g_array_new(false, false, sizeof(Range))};
    g_array_set_clear_func(pages.ranges, range_clear);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->inode && mapping->path && rk_device_may_hang(mapping->device)) {
            Range range = {mapping->start, mapping->end,
                           g_strdup_printf("/proc/%d/root%s", tid, mapping->path)};
            g_array_append_val(pages.ranges, range);
        }
    }
    return g_memdup2(&pages, sizeof pages);
}

void rk_served_pages_free(RkServedPages *pages)
{
    if (pages) {
        g_array_unref(pages->ranges);
        g_free(pages);
    }
}

// Returns the first address from @start on whose page is not in memory, or @end.
static uint64_t find_absent(pid_t tid, uint64_t start, uint64_t end)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", tid);
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE), entry = 0;
    for (uint64_t page = start / page_bytes; page * page_bytes < end; page++) {
        if (pread(fd, &entry, sizeof entry, (off_t)(page * sizeof entry)) != sizeof entry ||
            !(entry & PRESENT_OR_SWAPPED)) {
            return MAX(start, page * page_bytes);
        }
    }
    return end;
}

size_t rk_served_pages_limit(RkServedPages *pages, uint64_t address, size_t size)
{
    RK_FOREACH_VALUE (Range, range, pages->ranges) {
        uint64_t start = MAX(address, range->start), end = MIN(address + size, range->end);
        if (start >= end || range->has_answered) {
            continue;
        }
        uint64_t absent = find_absent(pages->tid, start, end);
        if (absent < end && rk_file_hangs(range->path)) {
            return absent - address;
        }
        range->has_answered = absent < end;
    }
    return size;
}
