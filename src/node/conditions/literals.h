/* literals.h: the constants and the names of types in an expression, with the types that gdb gives
 * them. Each parser moves *@at past what it has recognised, or else returns false. */
#pragma once

#include "node/conditions/term.h"

/** A string is recognised, but unknown. */
bool rk_literal_parse(RkSite *site, const char **at, RkTerm *term);

/** Parses a C cast to a built-in number, such as "(unsigned long)". */
bool rk_literal_parse_cast(const char **at, RkTerm *type);

/** Returns the value of a word such as "true", or else an unknown name. */
RkTerm rk_literal_from_word(RkSite *site, const char *word);
