#include "node/reverse/written_pages.h"

#include "common/base/scoped.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <string.h>

#define IS_PRESENT (UINT64_C(1) << 63)
#define IS_SWAPPED (UINT64_C(1) << 62)
#define IS_OF_FILE (UINT64_C(1) << 61)
#define IS_EXCLUSIVE (UINT64_C(1) << 56)

enum {
    BATCH = 4096,
};

static int open_pagemap(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_entries(int pagemap, uint64_t address, uint64_t *entries, size_t count)
{
    size_t size = count * sizeof *entries;
    return pread(pagemap, entries, size, (off_t)(address / RK_PAGE_BYTES * sizeof *entries)) ==
           (ssize_t)size;
}

// Linux before 4.2 lacks the flag, and some sandboxes lack the file. Our own stack must have it.
static bool can_tell_shared_pages(void)
{
    rk_autofd int pagemap = open_pagemap(getpid());
    uint64_t entry = 0;
    return read_entries(pagemap, (uintptr_t)&entry, &entry, 1) && (entry & IS_EXCLUSIVE);
}

static void add_range(GArray *pages, int pagemap, uint64_t start, uint64_t end)
{
    uint64_t entries[BATCH];
    for (uint64_t page = start; page < end;) {
        size_t count = MIN((end - page) / RK_PAGE_BYTES, BATCH);
        bool is_known = read_entries(pagemap, page, entries, count);
        for (size_t i = 0; i < count; i++, page += RK_PAGE_BYTES) {
            if (!is_known || (entries[i] & IS_SWAPPED) ||
                (entries[i] & (IS_PRESENT | IS_EXCLUSIVE | IS_OF_FILE)) ==
                    (IS_PRESENT | IS_EXCLUSIVE)) {
                g_array_append_val(pages, page);
            }
        }
    }
}

GArray *rk_written_pages_read(const RkCopy *copy)
{
    GArray *pages = g_array_new(false, false, sizeof(uint64_t));
    rk_autofd int pagemap = can_tell_shared_pages() ? open_pagemap(copy->pid) : -1;
    g_autofree char *maps = rk_proc_read(copy->pid, "maps", NULL);
    for (char *line = maps, *rest; line && *line; line = strchr(rest, '\n') + 1) {
        uint64_t start = g_ascii_strtoull(line, &rest, 16),
                 end = g_ascii_strtoull(rest + 1, &rest, 16);
        if (g_str_has_prefix(rest, " rw")) {
            add_range(pages, rest[4] == 's' ? -1 : pagemap, start, end);
        }
    }
    return pages;
}

static int compare_pages(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void rk_written_pages_merge(GArray **pages, const GArray *other)
{
    g_autoptr(GArray) own = *pages;
    *pages = g_array_sized_new(false, false, sizeof(uint64_t), MAX(own->len, other->len));
    for (size_t i = 0, j = 0; i < own->len || j < other->len;) {
        uint64_t first = i < own->len ? g_array_index(own, uint64_t, i) : UINT64_MAX,
                 second = j < other->len ? g_array_index(other, uint64_t, j) : UINT64_MAX,
                 lower = MIN(first, second);
        g_array_append_val(*pages, lower);
        i += first == lower;
        j += second == lower;
    }
}

bool rk_written_pages_contain(GArray *pages, uint64_t address)
{
    uint64_t page = address / RK_PAGE_BYTES * RK_PAGE_BYTES;
    return g_array_binary_search(pages, &page, compare_pages, NULL);
}
