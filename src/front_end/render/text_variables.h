/* text_variables.h: the variables of the culprits' frames, merged over the ranks at each place. */
#pragma once

#include "front_end/render/screen.h"

typedef struct {
    RkRankSet *ranks;
    const RkFrame *frame; /* In the report. */
    bool later;
    GArray *locals;      /* RkLocalsSource */
    GPtrArray *own_sets; /* Of those. */
} RkVariableGroup;

/** Returns an RkVariableGroup for each place among @report's variables. */
GPtrArray *rk_variable_groups_new(const RkReport *report);

/** Returns "in solve", and says so if the ranks had moved on. */
char *rk_variable_group_describe(const RkVariableGroup *group, bool all_frames);

void rk_screen_put_variables(RkScreen *screen, const RkReport *report);
