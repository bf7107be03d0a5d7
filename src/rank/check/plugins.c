/* plugins.c: keeps Open MPI's plugins loaded in a process that has LeakSanitizer.
 *
 * For each frame of a leak that is in no loaded library, the sanitizer reads the process's maps
 * anew. For the leaks of Open MPI 4.1 that takes about a second. The user's libraries are unloaded
 * as ever, since a program may count on that. */
#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>

extern void __lsan_do_leak_check(void) __attribute__((weak, visibility("default")));

__attribute__((visibility("default"))) int dlclose(void *handle)
{
    struct link_map *library;
    if (__lsan_do_leak_check && dlinfo(handle, RTLD_DI_LINKMAP, &library) == 0 &&
        fnmatch("*/openmpi*/mca_*.so", library->l_name, 0) == 0) {
        return 0;
    }
    int (*next)(void *) = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    return next(handle);
}
