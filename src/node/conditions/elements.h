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

/** Returns @pointer - @other, which is a number or a pointer. */
RkTerm rk_element_subtract(RkSite *site, const RkTerm *pointer, const RkTerm *other);

/** Returns the pointer in a std::unique_ptr or a std::shared_ptr, and any other @term as it is. */
RkTerm rk_element_unwrap(RkSite *site, const RkTerm *term);

/** Returns @object.@method() for the simplest methods of those and of a std::vector. */
RkTerm rk_element_call(RkSite *site, const RkTerm *object, const char *method);

/** Compiles Fortran's size(), lbound(), ubound(), allocated() and associated(). */
RkTerm rk_element_inquire(RkSite *site, const char *name, const RkTerm *arguments, size_t count);
