/* doctor_report.h: puts what `rankle doctor` has found into words, as a report. */
#pragma once

#include "common/model/examination.h"
#include "common/model/report.h"

RkReport *rk_report_from_examination(const RkExamination *examination);
RkReport *rk_report_from_machine(const RkMachineExamination *machine);
