/* loading.h: follows the loader, so that a module is patched before its constructors run. */
#pragma once

/** Examines the modules that have been loaded since the last time. Keeps errno. */
void rk_loading_catch_up(void);
