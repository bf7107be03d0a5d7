/* readable_word.h: tests an address before a checker reads it. */
#pragma once

#include <stdbool.h>

/** Tests whether the word at @address can be read, also where process_vm_readv() is forbidden. */
bool rk_word_is_readable(const void *address);
