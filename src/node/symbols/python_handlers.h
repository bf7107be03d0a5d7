/* python_handlers.h: reads from a Python script's text whether it would survive an error. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/**
 * Tests whether the function around @line of @source may go on after a RuntimeError there: a `try`
 * around it has a handler that does not end by raising it again, or a `with` may swallow it.
 */
bool rk_python_line_is_guarded(const char *source, uint32_t line);
