/* compiler.h: compiles an expression in C, C++ or Fortran, as gdb would read it at a site. */
#pragma once

#include "node/conditions/term.h"

/**
 * Returns the term for @text. If any part of that is left to gdb, sets the reason and the detail of
 * @path, unless it has a reason already.
 */
RkTerm rk_expression_compile(RkSite *site, const char *text, RkHitPath *path);
