/* The blocks are kept in three tables, by their size. A table has a slot for each granule of the
 * address space, and a block is in the slot of its start. A table's blocks are as large as its
 * granule, so no two share a slot, and threads need no lock. Only tiny blocks of an allocator other
 * than glibc's can share one, and then the older is forgotten. */
#include "rank/buffers/heap.h"

#include "rank/buffers/readable_word.h"
#include "rank/buffers/real_dlsym.h"
#include "rank/preload/loaded_objects.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

// LeakSanitizer judges a block by who called malloc(). In its presence the wrappers only jump to
// its functions and leave no frame, and AddressSanitizer is asked for the blocks instead.
EXPORT __attribute__((weak)) void __lsan_do_leak_check(void);
EXPORT __attribute__((weak)) const char *__asan_locate_address(uintptr_t address, char *name,
                                                               size_t name_size, uintptr_t *start,
                                                               uintptr_t *size);

enum {
    ADDRESS_BITS = 48,
    LEAF_BITS = 21, // A table is mapped in leaves of this many slots, as they are needed.
    SMALL_BITS = 5,
    MEDIUM_BITS = 12,
    LARGE_BITS = 20,
    N_TABLES = 3,

    // glibc has a block's size in the word before it, with flags in the lowest bits.
    CHUNK_IS_MAPPED = 2,
    CHUNK_FLAGS = 7,
    MAX_CHUNK_PADDING_BYTES = 80,
};

// A block's size, and below it LARGE_BITS with the offset of its start in the granule; or 0.
typedef _Atomic uint64_t Slot;

typedef struct {
    int granule_bits;
    Slot *_Atomic *leaves;
    _Atomic uintptr_t largest; // It limits the search for a block's start.
} Table;

static Slot *_Atomic small_leaves[1 << (ADDRESS_BITS - LEAF_BITS - SMALL_BITS)];
static Slot *_Atomic medium_leaves[1 << (ADDRESS_BITS - LEAF_BITS - MEDIUM_BITS)];
static Slot *_Atomic large_leaves[1 << (ADDRESS_BITS - LEAF_BITS - LARGE_BITS)];
static Table tables[N_TABLES] = {
    {SMALL_BITS, small_leaves}, {MEDIUM_BITS, medium_leaves}, {LARGE_BITS, large_leaves}};

// These are system calls, since other libraries replace mmap() with functions that allocate.
static void map_leaf(Slot *_Atomic *leaf)
{
    int saved_errno = errno;
    size_t bytes = sizeof(Slot) << LEAF_BITS;
    Slot *slots = (Slot *)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
    Slot *none = NULL;
    if (slots != MAP_FAILED && !atomic_compare_exchange_strong(leaf, &none, slots)) {
        syscall(SYS_munmap, slots, bytes);
    }
    errno = saved_errno;
}

static Slot *find_slot(const Table *table, uintptr_t address, bool creates)
{
    if (address >> ADDRESS_BITS) {
        return NULL;
    }
    uintptr_t granule = address >> table->granule_bits;
    Slot *_Atomic *leaf = &table->leaves[granule >> LEAF_BITS];
    if (creates && !*leaf) {
        map_leaf(leaf);
    }
    return *leaf ? *leaf + granule % (1 << LEAF_BITS) : NULL;
}

static uintptr_t start_of(const Table *table, uintptr_t address, uint64_t entry)
{
    return (address >> table->granule_bits << table->granule_bits) + entry % (1 << LARGE_BITS);
}

static void *remember(void *block, size_t size)
{
    Table *table = &tables[(size >> MEDIUM_BITS != 0) + (size >> LARGE_BITS != 0)];
    bool fits = block && size && !(size >> (64 - LARGE_BITS));
    Slot *slot = fits ? find_slot(table, (uintptr_t)block, true) : NULL;
    if (slot) {
        uintptr_t offset = (uintptr_t)block % (1 << table->granule_bits), largest = table->largest;
        while (size > largest && !atomic_compare_exchange_weak(&table->largest, &largest, size)) {
        }
        atomic_store_explicit(slot, size << LARGE_BITS | offset, memory_order_relaxed);
    }
    return block;
}

// Returns the size that the block had, or 0.
static size_t forget(const void *block)
{
    for (const Table *table = tables; block && table < tables + N_TABLES; table++) {
        Slot *slot = find_slot(table, (uintptr_t)block, false);
        uint64_t entry = slot ? *slot : 0;
        if (entry && start_of(table, (uintptr_t)block, entry) == (uintptr_t)block) {
            atomic_store_explicit(slot, 0, memory_order_relaxed);
            return entry >> LARGE_BITS;
        }
    }
    return 0;
}

static bool find_in(const Table *table, uintptr_t address, uintptr_t *start, uintptr_t *size)
{
    uintptr_t granule_bytes = (uintptr_t)1 << table->granule_bits;
    for (uintptr_t back = 0; back <= address && back < table->largest + granule_bytes;
         back += granule_bytes) {
        const Slot *slot = find_slot(table, address - back, false);
        uint64_t entry = slot ? *slot : 0;
        *start = start_of(table, address - back, entry);
        *size = entry >> LARGE_BITS;
        if (entry && *start <= address) {
            return address - *start < *size;
        }
    }
    return false;
}

bool rk_heap_find(uintptr_t address, uintptr_t *start, uintptr_t *size)
{
    if (__asan_locate_address) {
        const char *kind = __asan_locate_address(address, NULL, 0, start, size);
        return kind && strcmp(kind, "heap") == 0 && address - *start < *size;
    }
    for (size_t i = N_TABLES; i-- > 0;) {
        if (find_in(&tables[i], address, start, size)) {
            return true;
        }
    }
    return false;
}

// The allocator that the program would have had without this library.
static struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    void *(*memalign)(size_t alignment, size_t size);
    void *(*aligned_alloc)(size_t alignment, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    size_t (*malloc_usable_size)(void *block);
    void (*free)(void *block);
} next;

static bool is_glibcs; // The allocator that comes next is.

// The first allocation comes before any thread. Until glibc 2.34 dlsym() allocates too, and does
// without if that fails.
static bool has_next(void)
{
    static bool is_sought;
    if (__builtin_expect(!is_sought, 0)) {
        is_sought = true;
#define FIND(name) next.name = rk_real_dlsym()(RTLD_NEXT, #name)
        FIND(malloc), FIND(calloc), FIND(realloc), FIND(memalign), FIND(aligned_alloc);
        FIND(posix_memalign), FIND(malloc_usable_size), FIND(free);
        Dl_info allocator, glibc;
        is_glibcs = dladdr((void *)next.free, &allocator) &&
                    dladdr((void *)gnu_get_libc_version, &glibc) &&
                    allocator.dli_fbase == glibc.dli_fbase;
    }
    return next.free != NULL;
}

// malloc_usable_size() would follow a header that has been overwritten, and crash.
bool rk_heap_is_current(uintptr_t start, uintptr_t size)
{
    if (!is_glibcs || __asan_locate_address) {
        return true;
    }
    const uintptr_t *header = (const uintptr_t *)start - 1;
    if (!rk_word_is_readable(header)) {
        return false;
    }
    uintptr_t chunk = *header & ~(uintptr_t)CHUNK_FLAGS, alignment = start & -start;
    uintptr_t rounding = *header & CHUNK_IS_MAPPED ? getpagesize() + alignment : 0;
    return chunk > size && chunk - size <= MAX_CHUNK_PADDING_BYTES + rounding;
}

// The empty asm keeps Clang from merging the two calls, of which the first must be a jump.
#define RETURN_NEW(allocation, size)                                                               \
    if (!has_next()) {                                                                             \
        return NULL;                                                                               \
    }                                                                                              \
    if (__lsan_do_leak_check) {                                                                    \
        return allocation;                                                                         \
    }                                                                                              \
    __asm__ volatile("" ::: "memory");                                                             \
    return remember(allocation, size)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
EXPORT void *malloc(size_t size)
{
    RETURN_NEW(next.malloc(size), size);
}

EXPORT void *calloc(size_t count, size_t size)
{
    RETURN_NEW(next.calloc(count, size), count * size);
}

// The block is forgotten first, since another thread may be given it as soon as it is free.
EXPORT void *realloc(void *block, size_t size)
{
    if (__lsan_do_leak_check && has_next()) {
        return next.realloc(block, size);
    }
    size_t old_size = forget(block);
    void *moved = has_next() ? next.realloc(block, size) : NULL;
    if (!moved && size) {
        remember(block, old_size);
    }
    return remember(moved, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    RETURN_NEW(next.memalign(alignment, size), size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    RETURN_NEW(next.aligned_alloc(alignment, size), size);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (__lsan_do_leak_check && has_next()) {
        return next.posix_memalign(block, alignment, size);
    }
    int status = has_next() ? next.posix_memalign(block, alignment, size) : ENOMEM;
    remember(status ? NULL : *block, size);
    return status;
}

// A program that asks may use all that it is told of.
EXPORT size_t malloc_usable_size(void *block)
{
    size_t size = has_next() ? next.malloc_usable_size(block) : 0;
    remember(forget(block) ? block : NULL, size);
    return size;
}

EXPORT void free(void *block)
{
    forget(block);
    if (has_next()) {
        next.free(block);
    }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The plain names might stand for the program's own functions.
#define ALIAS(name) __attribute__((alias(name), visibility("hidden"), nothrow, leaf))
ALIAS("free") void rk_heap_own_free(void *block);
ALIAS("realloc") __attribute__((alloc_size(2))) void *rk_heap_own_realloc(void *block, size_t size);

static void redirect(const RkObject *object, const char *name, void *original, void *own)
{
    const ElfW(Sym) *symbol = rk_object_find_symbol(object, name);
    if (symbol && object->info->dlpi_addr + symbol->st_value == (uintptr_t)original) {
        rk_objects_redirect_symbol(symbol, own);
    }
}

static bool redirect_object(const RkObject *object, void *unused)
{
    (void)unused;
    redirect(object, "free", next.free, rk_heap_own_free);
    redirect(object, "realloc", next.realloc, rk_heap_own_realloc);
    return false;
}

// A library that is loaded with RTLD_DEEPBIND binds to glibc's own symbols. A block that it frees
// would stay in the tables, and give its size to a later one.
__attribute__((constructor)) static void redirect_glibc(void)
{
    if (has_next() && is_glibcs) {
        rk_objects_visit(redirect_object, NULL);
    }
}
