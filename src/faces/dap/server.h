/* server.h: reads an editor's requests, dispatches them, and reports the session's events. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/** Serves an editor on stdin and stdout until it disconnects. */
bool rk_dap_serve(GError **error);
