/* types.h: the classes of a Python's objects, and which of them defines a name. */
#pragma once

#include "node/runtimes/python_heap.h"

/** The members of a type that are read, as indexes for rk_heap_member(). */
enum {
    RK_TYPE_BASIC_SIZE = 2,
    RK_TYPE_GETATTRO = 16,
    RK_TYPE_FLAGS = 19,
    RK_TYPE_DICT = 31,
    RK_TYPE_DESCRIPTOR_GET = 32,
    RK_TYPE_DESCRIPTOR_SET = 33,
    RK_TYPE_MRO = 41,
};

/** Returns the @index-th class in the method resolution order of @type, or 0 after the last. */
uint64_t rk_type_base(RkHeap *heap, uint64_t type, size_t index);

/** Returns the first of those classes whose name is among rk_text_matches() @patterns, or 0. */
uint64_t rk_type_find_base(RkHeap *heap, uint64_t type, const char *patterns);

/** Tests whether @object is an instance of a class that @patterns name, or of a subclass. */
bool rk_object_is_instance(RkHeap *heap, uint64_t object, const char *patterns);

/** Returns the class attribute @name of @type or a base, or 0. @owner gets the class, unless NULL.
 */
uint64_t rk_type_look_up(RkHeap *heap, uint64_t type, const char *name, uint64_t *owner);

/**
 * Tests whether rk_type_look_up() sees all attributes but those of `object`. From 3.12 on the
 * interpreter keeps the attributes of its built-in types apart from the types.
 */
bool rk_type_is_fully_known(RkHeap *heap, uint64_t type);

/** Returns the name of @type with its module, except for a built-in one. Free with g_free(). */
char *rk_type_full_name(RkHeap *heap, uint64_t type);

/**
 * Tests whether @object has its special @method from a class whose full name is among @patterns,
 * and so behaves as that class does.
 */
bool rk_object_inherits(RkHeap *heap, uint64_t object, const char *method, const char *patterns);

/** Tests whether all that @object holds is in its attributes: none of its classes is written in C.
 */
bool rk_object_is_plain(RkHeap *heap, uint64_t object);
