/* shortage_hooks.h: notices when the C library refuses Rankle or one of its libraries a resource.
 */
#pragma once

/** Call it first thing. The hooks themselves are in place from the program's start. */
void rk_shortage_prepare(void);
