/* scalar_repr.h: numbers, strings and bytes as Python's repr() shows them. */
#pragma once

#include "node/runtimes/python_heap.h"

void rk_repr_append_float(GString *text, double value);

/** Appends the int @object, of any size. Fails if it is unreadable, or has thousands of digits. */
bool rk_repr_append_long(GString *text, RkHeap *heap, uint64_t object);

void rk_repr_append_string(GString *text, const gunichar *characters, size_t count);
void rk_repr_append_bytes(GString *text, GBytes *bytes);
