/* next.h: the functions that the program would have had without this library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/** The second name of a sanitizer's function. It is NULL in a program that has no sanitizer. */
#define RK_SANITIZERS_NAME(name) __asm__("__interceptor_" #name) __attribute__((weak))
extern void rk_sanitizers_free(void *block) RK_SANITIZERS_NAME(free);

#pragma GCC visibility push(hidden)

typedef struct {
    void *(*malloc)(size_t size);
    void *(*calloc)(size_t count, size_t size);
    void *(*realloc)(void *block, size_t size);
    int (*posix_memalign)(void **block, size_t alignment, size_t size);
    size_t (*malloc_usable_size)(void *block);
    void (*free)(void *block);
    bool is_glibcs;
} RkAllocator;

/** The first call comes before any thread, and before any constructor. */
const RkAllocator *rk_heap_next_allocator(void);

/** Returns the first definition of @name after this library's, or NULL. Allocates nothing. */
void *rk_heap_next_function(const char *name);

/** The same, but it is looked up only while *@known is NULL. */
static inline void *rk_heap_next_function_once(void *_Atomic *known, const char *name)
{
    if (!*known) {
        *known = rk_heap_next_function(name);
    }
    return *known;
}

/** Returns a function that this library does not define, or NULL. */
void *rk_heap_find_function(const char *name);

/** Tests whether the program has a @name of its own, and not that of the C++ library or the
 * allocator. */
bool rk_heap_is_replaced(const char *name);

/**
 * Makes glibc's symbols for @names, which end in NULL, lead to this library. Otherwise dlsym() on
 * glibc's handle, as from ctypes, and a library that is loaded with RTLD_DEEPBIND would get a
 * free() that does not understand our blocks.
 */
void rk_heap_redirect_glibc(const char *const *names);

#pragma GCC visibility pop
