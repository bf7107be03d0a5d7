/* console.h: the editor's debug console, which takes the prompt's commands. */
#pragma once

#include "faces/dap/adapter.h"

RkDapHandler rk_dap_run_command, rk_dap_complete;

/** Runs the commands of the breakpoints that have been hit, and prints their answers. */
void rk_dap_serve_hits(RkAdapter *adapter);
