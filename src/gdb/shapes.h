/* shapes.h: asks gdb where a value is and what it is made of, so that it can be read as raw memory.
 * It uses no Python, which cuda-gdb often lacks. */
#pragma once

#include "gdb/crew.h"
#include "model/shape.h"

/** Describes @expression in the stopped @inferior's selected frame. */
RkShape *rk_shape_read(RkInferior *inferior, const char *expression, GError **error);
