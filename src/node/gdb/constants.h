/* constants.h: writes a value that one gdb has printed so that another gdb can read it. */
#pragma once

/**
 * Returns the printed @value as a constant in C, with a cast if it needs one. @described is what
 * `whatis` or `ptype` has said of it. Returns NULL if it is no number or whole string.
 */
char *rk_constant_format(const char *value, const char *described);
