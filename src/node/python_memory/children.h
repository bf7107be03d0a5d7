/* children.h: the parts of a value, as an editor or the page opens it. */
#pragma once

#include "common/protocol/value_messages.h"
#include "node/python_memory/operand.h"

/** The reading owns the texts. */
typedef struct {
    const char *name;
    const char *selector; /* Selects it when written after its parent; or NULL. */
    RkOperand value;
} RkChild;

/** Returns the kind of @operand, and sets @n_children. */
RkValueKind rk_operand_classify(RkHeapReading *reading, RkOperand operand, int64_t *n_children);

/** Returns the RkChilds of @parent from the position @first on; of a container at most @max. */
GArray *rk_operand_list_children(RkHeapReading *reading, RkOperand parent, size_t first,
                                 size_t max);
