/* kept_history.h: the operations of backend/command_ops.h that keep a rank's value history. */
#pragma once

#include "node/backend/inferior.h"

char **rk_kept_history_export(RkInferior *inferior, uint32_t max_values);
void rk_kept_history_import(RkInferior *inferior, uint32_t length, char *const *constants);
