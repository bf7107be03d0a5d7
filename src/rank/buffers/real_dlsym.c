#include "rank/buffers/real_dlsym.h"

#include "rank/preload/loaded_objects.h"

#pragma weak dlvsym

#ifdef __x86_64__
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

static RkDlsym *_Atomic real;

static bool take_from(const RkObject *object, void *unused)
{
    (void)unused;
    const ElfW(Sym) *symbol = rk_object_find_symbol(object, "dlsym");
    if (symbol && !rk_object_find_segment(object, PT_LOAD, (uintptr_t)&real)) {
        real = (RkDlsym *)(object->info->dlpi_addr + symbol->st_value);
    }
    return real != NULL;
}

// A sanitizer calls dlsym() before its own dl_iterate_phdr() works, so the list of objects is read
// only where there is no dlvsym(), as in musl.
RkDlsym *rk_real_dlsym(void)
{
    if (!real && dlvsym) {
        real = (RkDlsym *)dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    }
    if (!real) {
        rk_objects_visit(take_from, NULL);
    }
    return real;
}
