/* own_library.h: where the libraries are that Rankle puts into ranks. */
#pragma once

#include <glib.h>

/** Returns the folder that has Rankle's library @name, or NULL. */
char *rk_own_library_find_folder(const char *name, GError **error);
