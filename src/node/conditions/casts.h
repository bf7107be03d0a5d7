/* casts.h: compiles C's casts to numbers and to pointers. */
#pragma once

#include "node/conditions/term.h"

/** Parses a type in parentheses, such as "(size_t)" or "(struct cell *)", as literals.h does. */
bool rk_cast_parse(RkSite *site, const char **at, RkTerm *type);

RkTerm rk_cast_apply(RkSite *site, const RkTerm *term, const RkTerm *type);
