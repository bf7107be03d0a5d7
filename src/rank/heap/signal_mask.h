/* signal_mask.h: keeps SIGSEGV unblocked, so that a guard page's fault reaches our handler. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/** Without @has_guards, and until this is called, the program's masks stay as it sets them. */
void rk_heap_signal_mask_open(bool has_guards);

#pragma GCC visibility pop
