/* operand_contents.h: all that an operand holds, in the form of node/backend/content_listing.h. */
#pragma once

#include "node/python_memory/operand.h"

/** Lists up to @max_items numbers, texts and arrays. It does not make @reading fail. */
char *rk_operand_list_contents(const RkHeapReading *reading, RkOperand operand, size_t max_items);
