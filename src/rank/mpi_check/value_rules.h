/* value_rules.h: rules on the values of single functions' arguments, which no signature shows. */
#pragma once

#include "rank/mpi_check/call.h"

typedef void RkValueRule(RkMpiCall *call);

/** Returns the rule for @function, or NULL. It expects that the handles have been checked. */
RkValueRule *rk_value_rule_find(const RkFunction *function);
