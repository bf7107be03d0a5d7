/* hung_file_notes.h: says in a report what could not be read for a file system that hangs. */
#pragma once

#include "common/model/report.h"

/** Adds a note to @report, for all ranks that it has read, for each problem; see hung_files.h. */
void rk_report_note_hung_files(RkReport *report);
