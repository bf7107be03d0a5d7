/* scalar_text.h: the text of a number, a truth value, a character or an enum, from its bytes. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RK_MAX_SCALAR_BYTES 32

/** Returns the DW_ATE_ constant of a base @type, or 0. */
unsigned rk_scalar_encoding(Dwarf_Die *type);

/** Returns the size of @type if rk_scalar_append() can show it, else 0. */
size_t rk_scalar_size(Dwarf_Die *type);

void rk_scalar_append(GString *text, Dwarf_Die *type, const uint8_t *bytes, bool is_fortran);

/** Appends the fewest digits that give @value back, as a float if @is_single. */
void rk_scalar_append_real(GString *text, double value, bool is_single);
