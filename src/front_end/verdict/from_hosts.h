/* from_hosts.h: when a node, and not the program, may be to blame. */
#pragma once

#include "common/model/report.h"

/** Replaces or extends @report's verdict if a node is lost, or all the odd ranks share one. */
void rk_report_suspect_hosts(RkReport *report);
