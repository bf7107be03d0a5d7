#include "rank/heap/next.h"

#include "rank/heap/system.h"
#include "rank/preload/loaded_objects.h"

#include <malloc.h>

typedef struct {
    const char *name;
    bool is_after_ours;
    void *ours, *found;
    const char *file; // Of that.
    const ElfW(Sym) * symbol;
} Search;

static bool is_ours(const RkObject *object)
{
    return rk_object_find_segment(object, PT_LOAD, (uintptr_t)is_ours) != NULL;
}

// Ends at the first definition that is not ours, and comes after ours if @is_after_ours.
static bool search_object(const RkObject *object, void *data)
{
    Search *search = data;
    const ElfW(Sym) *symbol = rk_object_find_symbol(object, search->name);
    void *address = symbol ? (void *)(object->info->dlpi_addr + symbol->st_value) : NULL;
    if (is_ours(object)) {
        search->ours = address;
        return false;
    }
    if (!address || (search->is_after_ours && !search->ours)) {
        return false;
    }
    search->found = address;
    search->file = object->info->dlpi_name;
    search->symbol = symbol;
    return true;
}

static Search find(const char *name, bool is_after_ours)
{
    Search search = {name, is_after_ours, .file = ""};
    rk_heap_hold_off_forks();
    rk_objects_visit(search_object, &search);
    rk_heap_allow_forks();
    return search;
}

void *rk_heap_next_function(const char *name)
{
    return find(name, true).found;
}

void *rk_heap_find_function(const char *name)
{
    return find(name, false).found;
}

static bool is_in_glibc(const Search *search)
{
    return rk_libc_is_glibc() &&
           rk_heap_matches(search->file, (const char *[]){"*/libc.so.*", "*/libc-2.*", NULL});
}

// A sanitizer allocates while it starts, before its wrappers of functions such as dl_iterate_phdr()
// work. So its allocator is not looked up, but known by its second names.
#define DECLARE(name) extern __typeof__(name) sanitizers_##name RK_SANITIZERS_NAME(name)
DECLARE(malloc);
DECLARE(calloc);
DECLARE(realloc);
DECLARE(posix_memalign);
DECLARE(malloc_usable_size);

const RkAllocator *rk_heap_next_allocator(void)
{
    static RkAllocator next;
    if (__builtin_expect(!next.free, 0) && rk_sanitizers_free) {
        next = (RkAllocator){sanitizers_malloc,
                             sanitizers_calloc,
                             sanitizers_realloc,
                             sanitizers_posix_memalign,
                             sanitizers_malloc_usable_size,
                             rk_sanitizers_free};
    } else if (__builtin_expect(!next.free, 0)) {
        Search search = find("malloc", true);
        next.is_glibcs = is_in_glibc(&search);
#define FIND(name) next.name = rk_heap_next_function(#name)
        FIND(malloc), FIND(calloc), FIND(realloc), FIND(posix_memalign), FIND(malloc_usable_size);
        FIND(free);
    }
    return &next;
}

bool rk_heap_is_replaced(const char *name)
{
    Search search = find(name, false);
    // An allocator such as jemalloc has operators only as a quicker way to its malloc().
    return search.found && search.file != find("malloc", true).file &&
           !rk_heap_matches(search.file, (const char *[]){"*/libstdc++.*", "*/libc++*", NULL});
}

void rk_heap_redirect_glibc(const char *const *names)
{
    for (; rk_heap_next_allocator()->is_glibcs && *names; names++) {
        Search search = find(*names, false);
        if (search.ours && is_in_glibc(&search)) {
            rk_heap_hold_off_forks();
            rk_objects_redirect_symbol(search.symbol, search.ours);
            rk_heap_allow_forks();
        }
    }
}
