/* known_kinds.h: the kinds that each checker gives its findings, for telling a misspelt one. */
#pragma once

#include <stdbool.h>

/** Tests whether any checker is known to report @kind. */
bool rk_kind_is_known(const char *kind);

/** Tests whether the kinds of the checker @tool are among the known ones. */
bool rk_tool_has_known_kinds(const char *tool);
