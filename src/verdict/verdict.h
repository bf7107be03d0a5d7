/* verdict.h: draws the conclusion from a whole job's report. Pure functions of the model. */
#pragma once

#include "model/report.h"

/** Sets @report's verdict and outcome, from its failures if it has any and else from its stacks. */
void rk_report_conclude(RkReport *report);
