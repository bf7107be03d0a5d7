/* untouched.h: checks that a debugger has left nothing in a process. */
#pragma once

#include <sys/types.h>

/**
 * Asserts that the code of @pid equals that of its files and our own vDSO, that it has no other
 * code.
 */
void assert_code_untouched(pid_t pid);

/**
 * The same, but unused trampolines may be left. They stay whenever a word on a stack points into
 * one, which at a random moment may be a stale word.
 */
void assert_code_restored(pid_t pid);
