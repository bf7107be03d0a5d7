/* values.h: variables, watches and hovers. */
#pragma once

#include "faces/dap/adapter.h"

RkDapHandler rk_dap_list_scopes, rk_dap_list_variables, rk_dap_set_variable, rk_dap_evaluate;
