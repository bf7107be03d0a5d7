/* handles.h: the numbers by which the editor refers to frames and variables. */
#pragma once

#include "faces/dap/adapter.h"

/** Returns an empty table for RkAdapter.handles. */
GHashTable *rk_dap_handles_new(void);

/** Returns the new handle's number. Takes @variable, which is NULL for a frame. */
int rk_dap_handle_add(RkAdapter *adapter, const RkSelection *ranks, int depth,
                      RkVariable *variable);

/** Returns the handle whose number is @arguments[@key], and selects its frame in its ranks. */
RkDapHandle *rk_dap_handle_select(RkAdapter *adapter, const json_t *arguments, const char *key,
                                  GError **error);

/** Drops the handles of @ranks of @app, which have been resumed. */
void rk_dap_handles_invalidate(RkAdapter *adapter, RkApp *app, const RkRankSet *ranks);

/** Selects the innermost frame again in @ranks, or with NULL in all ranks. A step starts there. */
void rk_dap_reset_frames(RkAdapter *adapter, const RkSelection *ranks);
