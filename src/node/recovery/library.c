#include "node/recovery/library.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <dlfcn.h>
#include <fcntl.h>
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

const char *rk_recovery_list_dependencies(void)
{
    static const char *entries;
    Dl_info glib;
    if (!entries && dladdr(dlsym(RTLD_NEXT, "g_free"), &glib)) {
        // LD_PRELOAD cannot hold a path with a space or a colon. GLib finds its own libraries by
        // its folder, so it is the folder that gets another name, which serves all later gdbs too.
        g_autofree char *folder = g_path_get_dirname(glib.dli_fname);
        entries =
            rk_text_intern_printf("/proc/%d/fd/%d/%s:", getpid(), open(folder, O_PATH | O_CLOEXEC),
                                  rk_text_basename(glib.dli_fname));
    }
    return entries ? entries : "";
}
