#include "rank/preload/next_function.h"

#include "rank/preload/loaded_objects.h"

#include <errno.h>
#include <string.h>

enum {
    // Any value but MPI_SUCCESS; this is MPI_ERR_OTHER in the standard interface.
    NO_MPI_ERROR = 16,
    CODE_PAGE_BITS = 12,
    ANSWER_BITS = 12,
};

// Every real MPI has this, and no library of stubs.
#define SIGN_OF_MPI "PMPI_Comm_get_parent"

// The objects that the program starts with share one scope, and are never unloaded.
static size_t own_position, n_initial;

static int no_mpi(void)
{
    return NO_MPI_ERROR;
}

const char *rk_next_object_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fname : NULL;
}

// An object that has @name stays loaded for good, since the address is kept.
void *rk_next_find_from(const char *object, const char *name)
{
    void *handle = object ? dlopen(object, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = handle ? dlsym(handle, name) : NULL;
    if (handle && !found) {
        dlclose(handle);
    }
    return found;
}

/** The definitions of @name in the objects after this library. */
typedef struct {
    const char *name;
    size_t count;
    void *first; // NULL if it is no plain function.
    bool is_initial, is_in_mpi;
    uintptr_t base;
} Definitions;

static bool count_definition(const RkObject *object, void *data)
{
    Definitions *found = data;
    const ElfW(Sym) *symbol =
        object->position > own_position ? rk_object_find_symbol(object, found->name) : NULL;
    if (symbol && found->count++ == 0) {
        bool is_plain = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
        found->base = object->info->dlpi_addr;
        found->first = is_plain ? (void *)(found->base + symbol->st_value) : NULL;
        found->is_initial = object->position < n_initial;
        found->is_in_mpi = rk_object_find_symbol(object, SIGN_OF_MPI);
    }
    return found->is_initial;
}

static Definitions find_definitions(const char *name)
{
    Definitions found = {name};
    rk_objects_visit(count_definition, &found);
    return found;
}

typedef struct {
    const void *a, *b;
    bool is_a_first;
} Pair;

static bool find_either(const RkObject *object, void *data)
{
    Pair *pair = data;
    pair->is_a_first = rk_object_find_segment(object, PT_LOAD, (uintptr_t)pair->a);
    return pair->is_a_first || rk_object_find_segment(object, PT_LOAD, (uintptr_t)pair->b);
}

static bool was_loaded_before(const void *a, const void *b)
{
    Pair pair = {a, b};
    return rk_objects_visit(find_either, &pair) && pair.is_a_first;
}

// For where the objects alone do not tell. The global scope comes first, but only as it was when
// the caller was loaded.
static RkNext ask_loader(const Definitions *definitions, const void *caller)
{
    void *global = dlsym(RTLD_NEXT, definitions->name);
    void *own = rk_next_find_from(rk_next_object_of(caller), definitions->name);
    void *found = own && (!global || was_loaded_before(caller, global)) ? own : global;
    // After a tail call, the return address is not in the plug-in that made the call.
    if (!found) {
        const char *mpi = rk_next_object_of(find_definitions(SIGN_OF_MPI).first);
        found = rk_next_find_from(mpi, definitions->name);
        found = found ? found : definitions->first;
    }
    const char *object = rk_next_object_of(found);
    rk_next_find_from(object, definitions->name);
    bool is_stub = found != global && !rk_next_find_from(object, SIGN_OF_MPI);
    dlerror();
    return found ? (RkNext){found, is_stub} : (RkNext){no_mpi, true};
}

static RkNext look_up(void **shared, const char *name, const void *caller)
{
    static uintptr_t kept_base; // Of a library that was loaded later, and now stays.
    Definitions found = find_definitions(name);
    if (found.is_initial) {
        void *function = found.first ? found.first : dlsym(RTLD_NEXT, name);
        __atomic_store_n(shared, function, __ATOMIC_RELAXED);
        return (RkNext){function};
    }
    if (found.count == 0) {
        return (RkNext){no_mpi, true}; // Reached by a weak reference.
    }
    if (found.count == 1 && found.first &&
        found.base == __atomic_load_n(&kept_base, __ATOMIC_RELAXED)) {
        return (RkNext){found.first};
    }
    RkNext next = ask_loader(&found, caller);
    if (found.is_in_mpi && next.address == found.first) {
        __atomic_store_n(&kept_base, found.base, __ATOMIC_RELAXED);
    }
    return next;
}

RkNext rk_next_find(void **shared, const char *name, const void *caller)
{
    // One answer for each function and page of calling code. An entry that two threads have written
    // at once fails its check.
    static struct {
        uint64_t answer, check;
    } answers[1 << ANSWER_BITS];
    const uint64_t stub_bit = UINT64_C(1) << 63;
    uint64_t key = ((uintptr_t)caller >> CODE_PAGE_BITS ^ (uintptr_t)shared << 40) *
                   UINT64_C(0x9e3779b97f4a7c15);
    __auto_type entry = &answers[key >> (64 - ANSWER_BITS)];
    uint64_t answer = __atomic_load_n(&entry->answer, __ATOMIC_RELAXED);
    if (answer && (__atomic_load_n(&entry->check, __ATOMIC_RELAXED) ^ answer) == key) {
        return (RkNext){(void *)(answer & ~stub_bit), answer & stub_bit};
    }
    int saved_errno = errno;
    RkNext next = look_up(shared, name, caller);
    errno = saved_errno;
    if (next.address != no_mpi && !__atomic_load_n(shared, __ATOMIC_RELAXED)) {
        answer = (uintptr_t)next.address | (next.is_stub ? stub_bit : 0);
        __atomic_store_n(&entry->answer, answer, __ATOMIC_RELAXED);
        __atomic_store_n(&entry->check, answer ^ key, __ATOMIC_RELAXED);
    }
    return next;
}

static bool count_initial(const RkObject *object, void *unused)
{
    (void)unused;
    if (rk_object_find_segment(object, PT_LOAD, (uintptr_t)no_mpi)) {
        own_position = object->position;
    }
    n_initial = object->position + 1;
    return false;
}

static bool holds_own_code(const RkObject *object, void *address)
{
    return object->position == own_position &&
           rk_object_find_segment(object, PT_LOAD, (uintptr_t)address);
}

static bool is_only_ours(const char *name, void *address)
{
    return strncmp(name + (*name == 'P'), "MPI", strlen("MPI")) == 0 &&
           rk_objects_visit(holds_own_code, address) && find_definitions(name).count == 0;
}

// Programs test such a reference to see whether they have MPI, or whether theirs is new enough.
static bool clear_weak_references(const RkObject *object, void *unused)
{
    (void)unused;
    if (object->position != own_position) {
        rk_object_clear_weak_references(object, is_only_ours);
    }
    return false;
}

void rk_next_prepare(void)
{
    rk_objects_visit(count_initial, NULL);
    rk_objects_visit(clear_weak_references, NULL);
}
