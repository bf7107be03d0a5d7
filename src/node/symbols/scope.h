/* scope.h: the variables that are in scope at an address, and where the DWARF says they are. It
 * reads no process. Addresses are the DWARF's own. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name; /* The DWARF owns it. */
    Dwarf_Die die;
    int line; /* Of its declaration, or 0. */
    bool is_argument;
} RkScopeVariable;

/**
 * Returns the RkScopeVariables of one source-level frame at @address: of @function if @inline_depth
 * is 0, else of the call that is inlined that deeply into it. Outer blocks come first, so a
 * variable hides the earlier ones of its name. Those that the compiler made up are left out.
 */
GArray *rk_scope_list_variables(Dwarf_Die *function, uint64_t address, unsigned inline_depth);

/** Returns the Dwarf_Dies of the inlined calls in @function that hold @address, outermost first. */
GArray *rk_scope_list_inlined_calls(Dwarf_Die *function, uint64_t address);

/**
 * Finds what @name means in that frame if it is none of those: a variable of the source file, of a
 * Fortran module that is used, or of a common block. Fails where C++ has other scopes in between.
 */
bool rk_scope_find_global(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                          const char *name, RkScopeVariable *variable);

/** The other binaries of a process, which are opened only if they are needed. */
typedef struct {
    Dwarf *(*open)(void *data, size_t index); /* Returns NULL after the last. */
    void *data;
} RkOtherFiles;

/** The same, but a module may also be in one of @others, unless that is NULL. */
bool rk_scope_find_global_among(Dwarf_Die *function, uint64_t address, unsigned inline_depth,
                                const char *name, const RkOtherFiles *others,
                                RkScopeVariable *variable);

/** Returns the Dwarf_Dies of the Fortran module @name, or with NULL of all, that @dwarf defines. */
GArray *rk_scope_list_modules(Dwarf *dwarf, const char *name);

/** The expression that gives a location at one address. */
typedef struct {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops; /* The DWARF owns them. */
    size_t n_ops;
    bool is_listed; /* It comes from a list of ranges, so the compiler has tracked the value. */
} RkLocationRule;

/** Finds what the attribute @name of @die says for @address. Fails if it says nothing. */
bool rk_scope_find_location(Dwarf_Die *die, unsigned name, uint64_t address, RkLocationRule *rule);

/** Tests whether @rule gives an address that is the same in every frame. */
bool rk_location_is_static(const RkLocationRule *rule);

/** Finds the type of @die, without typedefs and qualifiers. Fails for void. */
bool rk_scope_find_type(Dwarf_Die *die, Dwarf_Die *type);

/** Reads the attribute @name of @die if it is a number. A negative one fills all 64 bits. */
bool rk_scope_read_constant(Dwarf_Die *die, unsigned name, uint64_t *value);

bool rk_scope_is_fortran(Dwarf_Die *die);
