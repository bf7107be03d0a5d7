#include "common/model/examination.h"

RkExamination *rk_examination_new(void)
{
    RkExamination examination = {.diagnostics = rk_diagnostics_new(),
                                 .builds = g_array_new(false, false, sizeof(RkBuild))};
    return g_memdup2(&examination, sizeof examination);
}

void rk_examination_free(RkExamination *examination)
{
    g_free(examination->target);
    g_free(examination->location);
    g_ptr_array_unref(examination->diagnostics);
    g_array_unref(examination->builds);
    g_free(examination);
}

void rk_machine_examination_free(RkMachineExamination *machine)
{
    for (size_t i = 0; i < RK_N_TOOLS; i++) {
        g_ptr_array_unref(machine->tools[i].paths);
    }
    g_free(machine->core_pattern);
    g_free(machine);
}
