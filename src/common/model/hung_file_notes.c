#include "common/model/hung_file_notes.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"

void rk_report_note_hung_files(RkReport *report)
{
    g_autoptr(GPtrArray) problems = rk_hung_files_take_problems();
    RK_FOREACH (const char, problem, problems) {
        g_autoptr(RkRankSet) ranks = rk_labels_ranks(report->hosts);
        rk_labels_add(report->notes, ranks, NULL, problem);
    }
}
