/* hit_path_text.h: says where a breakpoint's hits are sorted out, and why. */
#pragma once

#include "common/protocol/hit_path.h"

/** Appends a phrase such as "tested in the rank". @path is not RK_PATH_PLAIN. */
void rk_hit_path_describe(const RkHitPath *path, GString *text);
