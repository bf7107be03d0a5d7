/* value_reader.h: reads an expression's value, its children or a frame's variables in many ranks.
 */
#pragma once

#include "node/backend/value_ops.h"

/** See read_values in backend/value_ops.h. */
void rk_values_read(GArray *results, const RkValuesRequest *request);
