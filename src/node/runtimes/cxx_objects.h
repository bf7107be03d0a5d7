/* cxx_objects.h: reads objects of libstdc++ from a process's memory, with no debug information.
 * Nothing in it is trusted: what is no such object fails, and every size has a cap. */
#pragma once

#include "node/runtimes/python_heap.h"
#include "node/symbols/module_cache.h"

/** Sizes in bytes. */
enum {
    RK_CXX_WORD = 8,
    RK_CXX_STRING = 32,
    RK_CXX_OLD_STRING = 8, /* With _GLIBCXX_USE_CXX11_ABI=0. */
    RK_CXX_SHARED_PTR = 16,
    RK_CXX_VECTOR = 24,
    RK_CXX_MAP = 48,
    RK_CXX_HASH_MAP = 56,
    RK_CXX_DEQUE = 80,
};

/** One look at a process. */
typedef struct {
    RkHeap *heap;
    /* For a core file, which lacks the names of classes. Both are NULL for a live process. */
    RkModuleCache *modules;
    const RkSnapshot *core;
} RkCxxMemory;

/** Elements that lie one after another. */
typedef struct {
    uint64_t start;
    size_t count;
} RkCxxSpan;

/** Tests the mangled name of the class of @object, which has virtual functions, against
 * rk_text_matches() @patterns. */
bool rk_cxx_is(const RkCxxMemory *memory, uint64_t object, const char *patterns);

/** Returns the address of the first of @n_words words from @object that points to such an object;
 * or 0. */
uint64_t rk_cxx_find_pointer(const RkCxxMemory *memory, uint64_t object, size_t n_words,
                             const char *patterns);

/** Reads a std::string of @string_bytes into @text. One that does not fit is cut short. */
bool rk_cxx_string(RkHeap *heap, uint64_t address, size_t string_bytes, char *text, size_t size);

bool rk_cxx_vector(RkHeap *heap, uint64_t address, size_t element_bytes, RkCxxSpan *span);

/** Returns the addresses, as uint64_t, of the first elements of a std::deque; or NULL. */
GArray *rk_cxx_deque(RkHeap *heap, uint64_t address, size_t element_bytes);

/** Returns the addresses of the pairs in a std::map, in no order; or NULL. */
GArray *rk_cxx_map(RkHeap *heap, uint64_t address);

/** The same for a std::unordered_map with an integer for its key. */
GArray *rk_cxx_hash_map(RkHeap *heap, uint64_t address);

/** Tests whether a std::unordered_map or std::unordered_set may begin at @address. */
bool rk_cxx_is_hash_map(RkHeap *heap, uint64_t address);
