#include "rank/nan/originals.h"

#include "rank/preload/loaded_objects.h"

#include <string.h>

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

static bool is_glibcs(const RkObject *object)
{
    const char *slash = strrchr(object->info->dlpi_name, '/');
    return slash && (strcmp(slash, "/libc.so.6") == 0 || strcmp(slash, "/libpthread.so.0") == 0);
}

// @data has our own functions, which come earlier in the order of loading. A function that another
// library takes the place of is left alone, since that library would find ours as its original.
static bool redirect_object(const RkObject *object, void *data)
{
    void **ours = data;
    uintptr_t base = object->info->dlpi_addr;
    bool is_ours = rk_object_find_segment(object, PT_LOAD, (uintptr_t)names);
    for (size_t i = 0; i < RK_N_ORIGINALS && (is_ours || is_glibcs(object)); i++) {
        const ElfW(Sym) * versions[] = {rk_object_find_symbol(object, names[i]),
                                        rk_object_find_hidden_symbol(object, names[i])};
        for (size_t j = 0; j < 2; j++) {
            void *function = versions[j] ? (void *)(base + versions[j]->st_value) : NULL;
            if (function && is_ours) {
                ours[i] = function;
            } else if (function && function == remembered[i] && ours[i]) {
                rk_objects_redirect_symbol(versions[j], ours[i]);
            }
        }
    }
    return false;
}

void rk_originals_redirect_glibc(void)
{
    rk_objects_visit(redirect_object, (void *[RK_N_ORIGINALS]){0});
}
