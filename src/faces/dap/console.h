/* console.h: the editor's debug console, which takes the prompt's commands. */
#pragma once

#include "faces/dap/adapter.h"

RkDapHandler rk_dap_run_command, rk_dap_complete;
