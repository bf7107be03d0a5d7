#include "support/untouched.h"

#include "common/base/scoped.h"
#include "node/recovery/patch_layout.h"
#include "node/target/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>

static void assert_equal(int memory, const RkMapping *mapping, const char *path, uint64_t offset)
{
    size_t size = mapping->end - mapping->start;
    g_autofree char *code = g_malloc(size), *original = g_malloc(size);
    rk_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = pread(file, original, size, (off_t)offset);
    g_assert_cmpint(length, >, 0);
    g_assert_cmpint(pread(memory, code, size, (off_t)mapping->start), ==, size);
    for (ssize_t i = 0; i < length; i++) {
        if (code[i] != original[i]) {
            g_error("%s differs at the offset %#" PRIx64, mapping->path, mapping->offset + i);
        }
    }
}

static void assert_code(pid_t pid, bool allows_arenas)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    rk_autofd int memory = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    g_assert_cmpuint(maps->mappings->len, >, 0);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        bool is_arena = !mapping->path && (mapping->end - mapping->start) % RK_ARENA_BYTES == 0;
        if (!mapping->executable || (is_arena && allows_arenas) ||
            g_strcmp0(mapping->path, "[vsyscall]") == 0) {
            continue;
        }
        g_assert_nonnull(mapping->path);
        if (g_str_equal(mapping->path, "[vdso]")) {
            assert_equal(memory, mapping, "/proc/self/mem", getauxval(AT_SYSINFO_EHDR));
        } else {
            assert_equal(memory, mapping, mapping->path, mapping->offset);
        }
    }
}

void assert_code_untouched(pid_t pid)
{
    assert_code(pid, false);
}

void assert_code_restored(pid_t pid)
{
    assert_code(pid, true);
}
