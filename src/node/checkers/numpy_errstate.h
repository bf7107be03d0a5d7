/* numpy_errstate.h: finds where Python code has told NumPy that it expects NaNs or infinities. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Tests whether @line of the file @path is under an `errstate()` that ignores some error. */
bool rk_numpy_ignores_errors_at(const char *path, uint32_t line);
