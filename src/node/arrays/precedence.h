/* precedence.h: gdb binds Fortran's .not. tighter than a comparison, and a sign tighter than **. */
#pragma once

/** Returns the Fortran @expression with brackets that make gdb read it as the compiler would. */
char *rk_precedence_mend(const char *expression);
