/* names.h: finds what a name means at a site. */
#pragma once

#include "node/conditions/term.h"

/** @name may have scopes, as in "a::b". If there is no such name, the reason is RK_TRAP_NAME. */
RkTerm rk_name_compile(RkSite *site, const char *name);
