/* untouched.h: checks that a debugger has left nothing in a process. */
#pragma once

#include <sys/types.h>

/**
 * Asserts that the code of @pid equals that of its files and our own vDSO, that it has no other
 * code.
 */
void assert_code_untouched(pid_t pid);
