#include "node/gdb/stale_breakpoints.h"

#include "common/base/scoped.h"
#include "node/target/maps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#ifdef __aarch64__
static const uint8_t breakpoint[] = {0x00, 0x00, 0x20, 0xd4};
#else
static const uint8_t breakpoint[] = {0xcc};
#endif

// In /proc/PID/pagemap.
#define PAGE_IS_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
#define PAGE_IS_THE_FILES (UINT64_C(1) << 61)

static int open_in_proc(pid_t pid, const char *name, const char *suffix, int flags)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s%s", pid, name, suffix);
    return open(path, flags | O_CLOEXEC);
}

static void restore_page(int memory, uint64_t address, int file, uint64_t offset, size_t size)
{
    g_autofree uint8_t *code = g_malloc(size), *original = g_malloc(size);
    ssize_t length = pread(file, original, size, (off_t)offset);
    if (length <= 0 || pread(memory, code, size, (off_t)address) != (ssize_t)size) {
        return;
    }
    // Libraries such as UCX patch code themselves, and a byte of a patch may look like a
    // breakpoint. So a run of changed bytes is restored only if all of it is breakpoints.
    for (size_t start = 0, end; start < (size_t)length; start = end + sizeof breakpoint) {
        bool has_only_breakpoints = true;
        for (end = start; end + sizeof breakpoint <= (size_t)length &&
                          memcmp(code + end, original + end, sizeof breakpoint) != 0;
             end += sizeof breakpoint) {
            has_only_breakpoints &= memcmp(code + end, breakpoint, sizeof breakpoint) == 0;
        }
        if (end > start && has_only_breakpoints &&
            pwrite(memory, original + start, end - start, (off_t)(address + start)) < 0) {
            return;
        }
    }
}

static void restore_mapping(pid_t pid, int memory, int pagemap, const RkMapping *mapping)
{
    size_t page_bytes = sysconf(_SC_PAGESIZE),
           n_pages = (mapping->end - mapping->start) / page_bytes;
    g_autofree uint64_t *pages = g_new0(uint64_t, n_pages);
    rk_autofd int file = open_in_proc(pid, "root", mapping->path, O_RDONLY);
    struct stat identity;
    if (fstat(file, &identity) != 0 || identity.st_ino != mapping->inode ||
        pread(pagemap, pages, n_pages * sizeof *pages,
              (off_t)(mapping->start / page_bytes * sizeof *pages)) < 0) {
        return;
    }
    // Only a page that has been copied on a write can differ from the file.
    for (size_t i = 0; i < n_pages; i++) {
        if (pages[i] & PAGE_IS_PRESENT_OR_SWAPPED && !(pages[i] & PAGE_IS_THE_FILES)) {
            restore_page(memory, mapping->start + i * page_bytes, file,
                         mapping->offset + i * page_bytes, page_bytes);
        }
    }
}

void rk_stale_breakpoints_remove(pid_t pid)
{
    rk_autofd int memory = open_in_proc(pid, "mem", "", O_RDWR);
    rk_autofd int pagemap = open_in_proc(pid, "pagemap", "", O_RDONLY);
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->executable && mapping->inode && !mapping->deleted) {
            restore_mapping(pid, memory, pagemap, mapping);
        }
    }
}
