#include "rank/replay/system/real.h"

#include "rank/preload/loaded_objects.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *name;
    bool is_past_own;
    void *function;
} Search;

static bool find_definition(const RkObject *object, void *data)
{
    Search *search = data;
    const ElfW(Sym) *symbol =
        search->is_past_own ? rk_object_find_symbol(object, search->name) : NULL;
    search->is_past_own |= rk_object_find_segment(object, PT_LOAD, (uintptr_t)rk_real_find) != NULL;
    if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC) {
        search->function = (void *)(object->info->dlpi_addr + symbol->st_value);
    }
    return symbol != NULL;
}

void *rk_real_find(void **slot, const char *name)
{
    int saved_errno = errno;
    Search search = {name};
    rk_objects_visit(find_definition, &search);
    // Only the loader can resolve an indirect function, such as time().
    void *function = search.function ? search.function : dlsym(RTLD_NEXT, name);
    __atomic_store_n(slot, function, __ATOMIC_RELAXED);
    errno = saved_errno;
    return function;
}

static uintptr_t preload_start, preload_end;

static bool find_preload_library(const RkObject *object, void *unused)
{
    (void)unused;
    const struct dl_phdr_info *info = object->info;
    if (!info->dlpi_name || !strstr(info->dlpi_name, "librankle-preload.so")) {
        return false;
    }
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            preload_start = info->dlpi_addr + part->p_vaddr;
            preload_end = preload_start + part->p_memsz;
        }
    }
    return true;
}

bool rk_is_in_preload_library(const void *address)
{
    static bool has_looked;
    if (!__atomic_load_n(&has_looked, __ATOMIC_ACQUIRE)) {
        rk_objects_visit(find_preload_library, NULL);
        __atomic_store_n(&has_looked, true, __ATOMIC_RELEASE);
    }
    return (uintptr_t)address >= preload_start && (uintptr_t)address < preload_end;
}
