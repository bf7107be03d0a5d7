/* Damage to a GPU dump that random changes would hardly ever make. */
#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/runtimes/cuda_dump.h"

#include <elf.h>
#include <sys/mman.h>

// ELF's section 0 is no table, whatever it claims to be.
static void test_parent_in_section_zero(void)
{
    const struct {
        Elf64_Ehdr header;
        Elf64_Shdr warps, devices, threads;
    } file = {
        {ELFMAG "\2", ET_CORE, EM_CUDA, .e_shoff = sizeof(Elf64_Ehdr), .e_shnum = 3},
        {.sh_type = SHT_LOUSER + 14,
         .sh_offset = UINT64_C(1) << 62,
         .sh_size = 64,
         .sh_entsize = 64},
        {.sh_type = SHT_LOUSER + 9},
        {.sh_type = SHT_LOUSER + 15},
    };
    rk_autofd int fd = memfd_create("dump", MFD_CLOEXEC);
    g_assert_cmpint(write(fd, &file, sizeof file), ==, sizeof file);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_assert_true(rk_cuda_dump_is_dump(path));

    g_autoptr(GError) error = NULL;
    g_assert_null(rk_cuda_dump_open(path, &error));
    g_assert_error(error, RK_ERROR, RK_ERROR_FORMAT);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cuda-dump/parent-in-section-zero", test_parent_in_section_zero);
    return g_test_run();
}
