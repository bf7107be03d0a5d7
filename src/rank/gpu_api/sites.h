/* sites.h: the call stacks of allocations, frees and mistakes. */
#pragma once

#include <stdio.h>

/** Equal stacks share one object, which is never freed. */
typedef struct RkSite RkSite;

/** Looks for a Python, whose frames then follow the native ones. Call it once. */
void rk_sites_prepare(void);

/** Returns the present stack from the frame at @caller outwards, or NULL if memory has run out. */
const RkSite *rk_site_capture(const void *caller);

/** Writes the frames as the sanitizers do. Their libraries may have been unloaded since. */
void rk_site_write(const RkSite *site, FILE *out);
