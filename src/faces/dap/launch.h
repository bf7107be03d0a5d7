/* launch.h: launching and attaching. */
#pragma once

#include "faces/dap/adapter.h"

RkDapHandler rk_dap_launch, rk_dap_attach, rk_dap_finish_configuring;
