#include "rank/nan/originals.h"

#include "rank/preload/loaded_objects.h"

static const char *const names[] = {
#define X(name) #name,
    RK_NAN_ORIGINALS(X)
#undef X
};

static void *remembered[RK_N_ORIGINALS];

typedef struct {
    const char *name;
    bool is_past_us;
    void *function;
} Search;

static bool search_object(const RkObject *object, void *data)
{
    Search *search = data;
    const ElfW(Sym) *symbol =
        search->is_past_us ? rk_object_find_symbol(object, search->name) : NULL;
    search->is_past_us |= rk_object_find_segment(object, PT_LOAD, (uintptr_t)names) != NULL;
    search->function = symbol ? (void *)(object->info->dlpi_addr + symbol->st_value) : NULL;
    return symbol;
}

// dlsym() would miss a libm or libgfortran that only a plugin has loaded.
void *rk_original_find(RkOriginal original)
{
    Search search = {names[original], .function = remembered[original]};
    if (!search.function) {
        rk_objects_visit(search_object, &search);
    }
    return search.function;
}

void rk_originals_prepare(void)
{
    for (size_t i = 0; i < RK_N_ORIGINALS; i++) {
        remembered[i] = rk_original_find(i);
    }
}
