/* sources.h: source files for the editor. It asks for those that only the ranks' hosts have. */
#pragma once

#include "faces/dap/adapter.h"

/** Returns the protocol's Source for @path. */
json_t *rk_dap_describe_source(RkAdapter *adapter, const char *path);

RkDapHandler rk_dap_read_source;
