/* value_layout.h: asks gdb where a value is and what it is made of, so that it can be read as raw
 * memory. It uses no Python, which cuda-gdb often lacks. */
#pragma once

#include "common/model/shape.h"
#include "node/gdb/inferior_commands.h"

/** Describes @expression in the stopped @inferior's selected frame. On failure it returns NULL, and
 * sets *@refusal. */
RkShape *rk_shape_read(RkInferior *inferior, const char *expression, RkOmission **refusal);
