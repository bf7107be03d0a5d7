/* resume.h: the editor's requests to continue, step and pause. A step is for the ranks of one of
 * the editor's threads; continue and pause are for all. */
#pragma once

#include "faces/dap/adapter.h"

RkDapHandler rk_dap_continue, rk_dap_next, rk_dap_step_in, rk_dap_step_out, rk_dap_pause,
    rk_dap_step_back, rk_dap_reverse_continue, rk_dap_list_step_targets;
