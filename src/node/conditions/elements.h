/* elements.h: compiles subscripts. */
#pragma once

#include "node/conditions/term.h"

#define RK_MAX_SUBSCRIPTS 15

/** Returns @base[@index] for an array, a pointer, a std::vector or a std::array. */
RkTerm rk_element_of_c(RkSite *site, const RkTerm *base, const RkTerm *index);

/** Returns an element of a Fortran array. It is undecided out of bounds, where gdb has an error. */
RkTerm rk_element_of_fortran(RkSite *site, const RkTerm *array, const RkTerm *indices,
                             size_t count);

/** The same for a @pointer to an array with these @bounds: each lower one, then its upper one. */
RkTerm rk_element_within(RkSite *site, const RkTerm *pointer, const RkTerm *bounds,
                         const RkTerm *indices, size_t count);

/** Returns @pointer + @index, as in C. */
RkTerm rk_element_advance(RkSite *site, const RkTerm *pointer, const RkTerm *index);

/** Returns the size() of a std::vector. */
RkTerm rk_element_count(RkSite *site, const RkTerm *vector);
