/* attributes.h: an object's attributes, as far as Python would find them without running code. */
#pragma once

#include "node/python_memory/operand.h"

/** Returns @owner.@name. */
RkOperand rk_operand_attribute(RkHeapReading *reading, RkOperand owner, const char *name);

/** Returns an RkDictItem for each attribute that the instance @object stores, its slots too. */
GArray *rk_object_stored_attributes(RkHeap *heap, uint64_t object);
