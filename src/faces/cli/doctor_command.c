#include "common/base/error.h"
#include "common/base/same_file.h"
#include "common/base/text.h"
#include "faces/cli/command.h"
#include "faces/cli/output.h"
#include "front_end/render/doctor_report.h"
#include "node/doctor/examination.h"
#include "node/doctor/machine.h"
#include "node/gdb/gdb_choice.h"
#include "node/launchers/launcher.h"
#include "node/target/proc.h"

static bool check_usage(char **targets, const char *location, const RkOutput *output,
                        GError **error)
{
    if (!rk_text_matches(output->format->name, "text json")) {
        return rk_fail(error, RK_ERROR_USAGE, "doctor writes only text or json");
    }
    guint64 pid;
    RkProcStat stat;
    if (targets[0] && g_ascii_string_to_unsigned(targets[0], 10, 1, G_MAXINT32, &pid, NULL) &&
        rk_proc_stat((pid_t)pid, &stat) && rk_program_is_launcher(stat.name)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "process %s is a launcher; name one of its ranks, which `pgrep -P %s` lists",
                       targets[0], targets[0]);
    }
    return (targets[0] ? !targets[1] : !location) ||
           rk_fail(error, RK_ERROR_USAGE,
                   "name one program, library or process, as in `rankle doctor ./app --at "
                   "solve.c:88`");
}

static bool check_inputs(const char *target, const char *location, const RkOutput *output,
                         GError **error)
{
    g_auto(GStrv) inputs = rk_paths_in_words((const char *[]){target, location, NULL});
    return rk_output_check_inputs(output, (const char *const *)inputs, error);
}

// With no @target, examines this machine.
static RkReport *examine(const char *target, const char *location, GError **error)
{
    if (!target) {
        g_autoptr(RkMachineExamination) machine = rk_examine_machine(rk_gdb_choose());
        return rk_report_from_machine(machine);
    }
    g_autoptr(RkExamination) examination = rk_examine(target, location, error);
    return examination ? rk_report_from_examination(examination) : NULL;
}

static int run_doctor(const RkCommand *command, char **argv, GError **error)
{
    g_auto(RkOutput) output = {0};
    rk_output_init(&output);
    output.entries[0].description = "text (default) or json";
    output.entries[2].description = "List the system's libraries too";
    g_autofree char *location = NULL;
    const GOptionEntry entries[] = {
        {"at", 0, 0, G_OPTION_ARG_FILENAME, &location,
         "Say whether a breakpoint at FILE:LINE or FUNCTION can be hit", "LOCATION"},
        {NULL},
    };
    g_auto(GStrv) targets = rk_command_parse(
        command, argv, (const GOptionEntry *[]){entries, output.entries, NULL}, error);
    if (!targets || !rk_output_check(&output, error) ||
        !check_usage(targets, location, &output, error) ||
        !check_inputs(targets[0], location, &output, error)) {
        return RK_EXIT_UNABLE;
    }
    g_autoptr(RkReport) report = examine(targets[0], location, error);
    if (report) {
        report->origin.date = rk_report_date_now();
    }
    if (!report || !rk_output_write_report(&output, report, error)) {
        return RK_EXIT_UNABLE;
    }
    return report->findings->len > 0 ? RK_EXIT_FINDINGS : RK_EXIT_DONE;
}

const RkCommand rk_command_doctor = {
    .name = "doctor",
    .arguments = "[PROGRAM | PID]",
    .summary = "Say why code cannot be debugged, and how to mend that",
    .description = "PROGRAM may also be a library or a Python extension. With no argument, this\n"
                   "machine is checked. The status is 1 if there are findings.\n",
    .run = run_doctor,
};
