/* texts.h: compares strings and arrays of characters, in all their bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *bytes;
    size_t length;
    bool is_padded; /* It has a fixed size, which C fills with NULs and Fortran with blanks. */
    bool is_fortran;
} RkText;

/**
 * Returns whether they differ in more than their padding. If so, it sets *@index to the first byte
 * that does, and unless @excerpts is NULL, each of those to a quotation from around there,
 * which the caller frees.
 */
bool rk_texts_differ(const RkText texts[2], size_t *index, char *excerpts[2]);
