#include "model/finding.h"

#include <stddef.h>

const RkField rk_finding_fields[] = {
    {"tool", RK_FIELD_TEXT, offsetof(RkFinding, tool), true},
    {"kind", RK_FIELD_TEXT, offsetof(RkFinding, kind), true},
    {"message", RK_FIELD_TEXT, offsetof(RkFinding, message), true},
    {"remedy", RK_FIELD_TEXT, offsetof(RkFinding, remedy)},
    {"module", RK_FIELD_TEXT, offsetof(RkFinding, module)},
    {NULL},
};

const RkField rk_build_fields[] = {
    {"path", RK_FIELD_TEXT, offsetof(RkBuild, path), true},
    {"debug_info", RK_FIELD_TEXT, offsetof(RkBuild, debug_info), true},
    {"optimisation", RK_FIELD_TEXT, offsetof(RkBuild, optimisation)},
    {"cuda", RK_FIELD_TEXT, offsetof(RkBuild, cuda)},
    {"system", RK_FIELD_BOOL, offsetof(RkBuild, system)},
    {NULL},
};

const RkField rk_fact_fields[] = {
    {"name", RK_FIELD_TEXT, offsetof(RkFact, name), true},
    {"value", RK_FIELD_TEXT, offsetof(RkFact, value), true},
    {NULL},
};
