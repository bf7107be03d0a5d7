/* text_tree.h: draws the stack tree on a terminal. */
#pragma once

#include "front_end/render/screen.h"
#include "front_end/render/tree.h"

/** Draws the nodes below @tree's root, and sets off those that only @culprits pass through. */
void rk_screen_put_tree(RkScreen *screen, const RkTree *tree, const RkRankSet *culprits);
