#include "node/recovery/library.h"

#include "common/base/scoped.h"

#include <sys/mman.h>

__asm__(".pushsection .rodata\n"
        ".globl rk_library_start, rk_library_end\n"
        ".hidden rk_library_start\n"
        ".hidden rk_library_end\n"
        "rk_library_start: .incbin \"" RK_GDB_LIBRARY "\"\n"
        "rk_library_end:\n"
        ".popsection");
extern const char rk_library_start[], rk_library_end[];

bool rk_recovery_is_built(void)
{
    return true;
}

int rk_recovery_open_library(void)
{
    int fd = memfd_create("librankle-gdb.so", MFD_CLOEXEC);
    if (write(fd, rk_library_start, rk_library_end - rk_library_start) !=
        rk_library_end - rk_library_start) {
        rk_close(&fd);
    }
    return fd;
}
