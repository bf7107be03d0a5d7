/* loaded_objects.h: reads the dynamic symbols of the program and its libraries.
 *
 * dlsym() and dladdr() would wait while another thread runs a library's constructor, and dlsym()
 * clears the message that the program may be about to ask dlerror() for. This does neither. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/** Valid only while its visitor runs. */
typedef struct {
    const struct dl_phdr_info *info;
    size_t position; /* In the order of loading, from 0. */
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const void *version_definitions;
    const uint32_t *hash, *gnu_hash;
    const ElfW(Rela) * relocations; /* Those of data that may name a symbol. */
    size_t n_relocations;
    const ElfW(Rela) * call_relocations; /* Those of the procedure linkage table. */
    size_t n_call_relocations;
} RkObject;

/** Calls @visit for each object in the order of loading, until it returns true. */
bool rk_objects_visit(bool (*visit)(const RkObject *object, void *data), void *data);

/** Returns the segment of @type that holds @address, or NULL. */
const ElfW(Phdr) * rk_object_find_segment(const RkObject *object, uint32_t type, uintptr_t address);

/** Returns the definition of @name that dlsym() would find in @object itself, or NULL. */
const ElfW(Sym) * rk_object_find_symbol(const RkObject *object, const char *name);

/** Returns a definition of @name whose version hides it from dlsym(), or NULL. */
const ElfW(Sym) * rk_object_find_hidden_symbol(const RkObject *object, const char *name);

/** Returns the name of the version with which @object defines @symbol, or NULL if it has none. */
const char *rk_object_version_of(const RkObject *object, const ElfW(Sym) * symbol);

/** Makes NULL each weak reference for which @is_unwanted, given the @address that it is bound to.
 */
void rk_object_clear_weak_references(const RkObject *object,
                                     bool (*is_unwanted)(const char *name, void *address));

/**
 * Makes @symbol, a definition in a loaded object, stand for @address in all later look-ups. Does
 * nothing if its table is in a segment that can be written.
 */
void rk_objects_redirect_symbol(const ElfW(Sym) * symbol, void *address);

/** Points @object's references to other objects' functions at what @choose returns for their names,
 * unless that is NULL. */
void rk_object_rebind_functions(const RkObject *object, void *(*choose)(const char *name));

/** Tests whether a symbol whose name begins with @prefix is defined at @address. */
bool rk_objects_have_symbol_at(uintptr_t address, const char *prefix);

typedef void RkVariableFunc(const char *name, uintptr_t address, void *data);

/** Calls @visit for each variable whose name begins with @prefix, in the order of loading. */
void rk_objects_visit_variables(const char *prefix, RkVariableFunc *visit, void *data);

#pragma GCC visibility pop
