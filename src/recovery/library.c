#include "recovery/library.h"

#include "base/scoped.h"

#include <sys/mman.h>

__asm__(".pushsection .rodata\n"
        "library_start: .incbin \"" RK_GDB_LIBRARY "\"\n"
        "library_end:\n"
        ".popsection");
extern const char library_start[], library_end[];

int rk_recovery_open_library(void)
{
    int fd = memfd_create("librankle-gdb.so", MFD_CLOEXEC);
    if (write(fd, library_start, library_end - library_start) != library_end - library_start) {
        rk_close(&fd);
    }
    return fd;
}
