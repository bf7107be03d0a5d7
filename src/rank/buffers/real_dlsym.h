/* real_dlsym.h: the C library's dlsym(), which this library replaces in lookups.c. */
#pragma once

typedef void *RkDlsym(void *handle, const char *name);

/** It can be used before any constructor has run. */
RkDlsym *rk_real_dlsym(void);
