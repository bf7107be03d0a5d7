/* own_libraries.h: keeps Rankle's entries in LD_PRELOAD to those that the next program can load.
 *
 * The loader complains on stderr of a library that it cannot load, as in a container that hides
 * Rankle's folder. Such a library is passed as an open descriptor, by the name /proc/self/fd/N, or
 * else left out. The new program closes the descriptor, and takes that name out of its environment.
 * Into a root that has not loaded them yet, they follow librankle-entry.so, which alone is named.
 *
 * All of this may run before the C library has started, or after vfork(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define RK_PRELOAD_PREFIX "LD_PRELOAD="
#define RK_OWN_LIBRARY_PREFIX "librankle-"
#define RK_PASSED_FOLDER "/proc/self/fd/"

enum {
    /* Far above those that a program opens, so that the name cannot come to mean another file. */
    RK_FIRST_PASSED = 900,
    RK_PASSED_NAME_BYTES = sizeof ":" RK_PASSED_FOLDER "4294967295",
    RK_MAX_PASSED_LIBRARIES = 4,
};

/** Returns a descriptor of Rankle's library @name, which this process cannot open; or -1. */
typedef int RkFetchLibrary(const char *name);

/** Call first in a constructor. Undoes the passing of descriptors. @fetch may be NULL. */
void rk_own_libraries_settle(char **environment, RkFetchLibrary *fetch);

/** Tests whether Rankle's libraries have come to this process as descriptors. */
bool rk_own_libraries_were_passed(void);

/** Tests whether they have, and this process cannot see their files. */
bool rk_own_libraries_are_hidden(void);

/** Tests whether the list @preload, which may be NULL, names a library of Rankle's. */
bool rk_own_libraries_are_in(const char *preload);

/** What becomes of each of Rankle's libraries in a new list. */
typedef enum {
    RK_LIBRARIES_DROP,
    RK_LIBRARIES_KEEP_OR_DROP, /* It stays if its file can be seen. */
    RK_LIBRARIES_KEEP_OR_PASS,
    RK_LIBRARIES_PASS,
} RkLibraryTreatment;

typedef struct {
    int descriptors[RK_MAX_PASSED_LIBRARIES]; /* They stay open across exec. */
    size_t count;
    bool has_entry;  /* The first is librankle-entry.so, and stands for all. */
    bool is_changed; /* The new list differs from the old one. */
} RkPassedLibraries;

/** Returns the most bytes that rk_own_libraries_rewrite() writes for @preload. */
size_t rk_own_libraries_room(const char *preload);

/**
 * Writes the list @preload to @list, with Rankle's libraries treated as @treatment says. Those that
 * are hidden from this process count as part of @preload.
 */
RkPassedLibraries rk_own_libraries_rewrite(const char *preload, RkLibraryTreatment treatment,
                                           char *list);

/** Writes to @list the entries for only the @passed libraries. */
void rk_passed_libraries_list(const RkPassedLibraries *passed, char *list);

void rk_passed_libraries_close(const RkPassedLibraries *passed);

/** Takes Rankle's libraries out of LD_PRELOAD in @environment. */
void rk_own_libraries_withdraw(char **environment);

/** Makes @list the value of LD_PRELOAD in @environment, if that has the variable. */
void rk_preload_variable_set(char **environment, const char *list);
