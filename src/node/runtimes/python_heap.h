/* python_heap.h: reads CPython's objects from a process's memory. Nothing in it is trusted: what
 * cannot be read is 0 or NULL, and every size has a cap. A page is read once, so that what was seen
 * during a pause stays as it was. */
#pragma once

#include "common/rank_interface/python_layout.h"
#include "node/symbols/module_cache.h"

typedef struct {
    const RkModule *module; /* That holds the interpreter; NULL if the process has none. */
    uint64_t bias;          /* From its addresses to the process's. */
    uint64_t runtime;       /* The address of _PyRuntime; 0 if it cannot be read. */
    RkPythonLayout layout;
    const char *doubt; /* Why Python's frames are missing or may be wrong, or NULL. Interned. */
} RkInterpreter;

typedef struct {
    RkPythonLayout layout;
    const RkModule *module;
    uint64_t bias;
    RkMemory *memory;
    GHashTable *pages;

    /* Optional. For rk_heap_read_from_file(). */
    RkModuleCache *modules;
    const RkSnapshot *snapshot;
} RkHeap;

RkHeap *rk_heap_new(RkMemory *memory, const RkInterpreter *interpreter);
void rk_heap_free(RkHeap *heap);

bool rk_heap_read(RkHeap *heap, uint64_t address, void *buffer, size_t size);

/** Reads a constant of some library, if @heap has modules. No core holds those. */
bool rk_heap_read_from_file(RkHeap *heap, uint64_t address, void *buffer, size_t size);

uint64_t rk_heap_word(RkHeap *heap, uint64_t address);
int32_t rk_heap_int(RkHeap *heap, uint64_t address);
uint8_t rk_heap_byte(RkHeap *heap, uint64_t address);

/** Returns the object that a frame's slot at @address refers to. */
uint64_t rk_heap_slot(RkHeap *heap, uint64_t address);

/** Returns the @index-th word after the header of @object. */
uint64_t rk_heap_member(RkHeap *heap, uint64_t object, size_t index);

uint64_t rk_heap_type(RkHeap *heap, uint64_t object);

/** The name that a type has in C, such as "numpy.ndarray". A long one is cut. */
typedef struct {
    char text[64];
} RkTypeName;

RkTypeName rk_heap_type_name(RkHeap *heap, uint64_t type);

/** Tests the name of @object's own type against rk_text_matches() @patterns. */
bool rk_heap_is(RkHeap *heap, uint64_t object, const char *patterns);

/** Returns a str as UTF-8, ending in "…" if it has over @max_characters. Free with g_free(). */
char *rk_heap_string(RkHeap *heap, uint64_t object, size_t max_characters);

/** Returns the first @count code points of a str, which has at least so many; or NULL. */
gunichar *rk_heap_characters(RkHeap *heap, uint64_t object, size_t count);

/** Returns the contents of a bytes object. */
GBytes *rk_heap_bytes(RkHeap *heap, uint64_t object);

/** Fails if the int @object does not fit. */
bool rk_heap_integer(RkHeap *heap, uint64_t object, int64_t *value);

size_t rk_heap_tuple_size(RkHeap *heap, uint64_t tuple);
uint64_t rk_heap_tuple_item(RkHeap *heap, uint64_t tuple, size_t index);

typedef struct {
    uint64_t key, value;
} RkDictItem;

/** Returns the RkDictItems of @dict, oldest first. */
GArray *rk_heap_dict_items(RkHeap *heap, uint64_t dict);

/** The same for a subclass of dict too, and from as many as @max entries. */
GArray *rk_heap_mapping_items(RkHeap *heap, uint64_t dict, size_t max);

/** The same for a set, whose items have no values. */
GArray *rk_heap_set_items(RkHeap *heap, uint64_t set, size_t max);

/** Returns the value under the str @key. */
uint64_t rk_heap_dict_get(RkHeap *heap, uint64_t dict, const char *key);

/** Returns the attribute @name that @object, an instance of a plain Python class, itself holds. */
uint64_t rk_heap_attribute(RkHeap *heap, uint64_t object, const char *name);

/** Returns all those attributes, as RkDictItems. */
GArray *rk_heap_attributes(RkHeap *heap, uint64_t object);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkHeap, rk_heap_free)
