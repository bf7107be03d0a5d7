/* user_variables.h: the debugger's variables and earlier values, such as $limit and $1. */
#pragma once

#include "node/conditions/term.h"

/** Returns the number that @name, with its "$", has now. Anything else is an unknown name. */
RkTerm rk_user_variable_compile(RkSite *site, const char *name);
