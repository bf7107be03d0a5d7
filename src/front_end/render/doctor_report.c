#include "front_end/render/doctor_report.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/diagnostic_text.h"

static const struct {
    const char *role, *remedy;
} tool_words[RK_N_TOOLS] = {
    [RK_TOOL_GDB] = {"debugger",
                     "apt install gdb, or without root: conda install -c conda-forge gdb"},
    [RK_TOOL_CUDA_GDB] = {"debugger", "conda install -c conda-forge cuda-gdb"},
    [RK_TOOL_ROCGDB] = {"debugger", "apt install rocm-gdb, or: module load rocm"},
    [RK_TOOL_VALGRIND] = {"checker"},
    [RK_TOOL_COMPUTE_SANITIZER] = {"checker", "conda install -c conda-forge cuda-sanitizer-api"},
    [RK_TOOL_LAUNCHER] = {"launcher"},
};

static void add_fact(RkReport *report, const char *name, const char *value)
{
    RkFact fact = {rk_text_intern(name), rk_text_intern(value)};
    g_array_append_val(report->facts, fact);
}

// @remedy may be NULL.
static RkFinding *add_finding(RkReport *report, const char *kind, const char *message,
                              const char *remedy)
{
    RkFinding finding = {rk_text_intern("doctor"), rk_text_intern(kind), rk_text_intern(message),
                         rk_text_intern(remedy)};
    g_array_append_val(report->findings, finding);
    return &g_array_index(report->findings, RkFinding, report->findings->len - 1);
}

static void add_diagnostic(RkReport *report, const RkDiagnostic *diagnostic)
{
    // A report does not tell these two apart by their kind.
    RkDiagnosticKind kind = diagnostic->kind == RK_DIAGNOSTIC_MAY_LACK_LINE_TABLES
                                ? RK_DIAGNOSTIC_NO_LINE_TABLES
                                : diagnostic->kind;
    g_autofree char *message = rk_diagnostic_describe(diagnostic),
                    *remedy = rk_diagnostic_describe_remedy(diagnostic);
    // The file that now has a replaced binary's path is not at fault.
    add_finding(report, rk_diagnostic_kinds.values[kind], message, remedy)->module =
        kind == RK_DIAGNOSTIC_REPLACED ? NULL : diagnostic->binary;
}

RkReport *rk_report_from_examination(const RkExamination *examination)
{
    RkReport *report = rk_report_new();
    const char *location = examination->location;
    report->subject =
        rk_text_intern_printf("%s%s%s%s", location ? location : "", location ? " in " : "",
                              examination->is_process ? "process " : "", examination->target);
    RK_FOREACH (const RkDiagnostic, diagnostic, examination->diagnostics) {
        add_diagnostic(report, diagnostic);
    }
    g_array_append_vals(report->builds, examination->builds->data, examination->builds->len);
    if (examination->binary) {
        add_fact(
            report, "breakpoint",
            rk_text_intern_printf("%s:%u in %s, of %s", examination->file, examination->line,
                                  examination->function ? examination->function : "unknown code",
                                  rk_text_basename(examination->binary)));
    }
    return report;
}

static void add_ptrace(RkReport *report, uint32_t scope)
{
    static const char *const meanings[] = {
        "you may trace your own processes",
        "a job can be looked at only if `rankle run` or `rankle debug` has started it",
        "only root may trace", "nobody may trace"};
    const char *meaning = meanings[MIN(scope, G_N_ELEMENTS(meanings) - 1)];
    add_fact(report, "ptrace", meaning);
    if (scope > 0) {
        add_finding(report, "ptrace",
                    rk_text_intern_printf("kernel.yama.ptrace_scope is %u: %s.", scope, meaning),
                    scope < 3 ? "As root: sysctl kernel.yama.ptrace_scope=0"
                              : "As root, set kernel.yama.ptrace_scope=0 in /etc/sysctl.d, and "
                                "reboot.");
    }
}

static void add_cores(RkReport *report, const RkMachineExamination *machine)
{
    g_autofree char *limit = machine->core_limit_bytes < 0
                                 ? g_strdup("unlimited")
                                 : rk_text_bytes(machine->core_limit_bytes);
    add_fact(report, "core limit", limit);
    if (machine->core_limit_bytes == 0) {
        add_finding(report, "core-limit", "The limit for core files is 0, so a crash leaves none.",
                    machine->is_hard_core_limit_zero
                        ? "The hard limit is 0 too; use `rankle run --cores 1`, which ignores it."
                        : "Run `ulimit -c \"$(ulimit -Hc)\"`, or use `rankle run --cores 1`.");
    }
    add_fact(report, "core pattern", machine->core_pattern);
    if (machine->cores_are_piped || machine->cores_share_name) {
        add_finding(
            report, "core-pattern",
            rk_text_intern_printf(
                machine->cores_are_piped
                    ? "Core files go to a program (%s), and not to the job's folder."
                    : "Core files are all called %s, so ranks overwrite each other's.",
                machine->core_pattern),
            "Use `rankle run --cores N`, or as root: sysctl kernel.core_pattern=core.%h.%p");
    }
}

static const char *describe_site_gdb(const RkGdbChoice *gdb)
{
    switch (gdb->site_flaw) {
    case RK_GDB_MISSING:
        return "gdb is not in PATH";
    case RK_GDB_WITHOUT_PYTHON:
        return rk_text_intern_printf(
            "%s has no working Python, which is needed to print C++ containers", gdb->site_path);
    case RK_GDB_OLD:
        return rk_text_intern_printf("%s is gdb %u, and some features need gdb %d", gdb->site_path,
                                     gdb->site_version, RK_FULL_GDB);
    default:
        return rk_text_intern_printf("%s is older than gdb %d, or does not start", gdb->site_path,
                                     RK_OLDEST_GDB);
    }
}

static void add_tool(RkReport *report, const RkMachineExamination *machine, RkToolKind kind)
{
    const RkTool *tool = &machine->tools[kind];
    const char *role = tool_words[kind].role, *remedy = tool_words[kind].remedy;
    RK_FOREACH (const char, path, tool->paths) {
        add_fact(report, role, path);
    }
    if (tool->paths->len > 0) {
        return;
    }
    add_fact(report, role, rk_text_intern_printf("not found: %s", tool->programs));
    if (tool->is_needed) {
        add_finding(report, "missing-tool",
                    rk_text_intern_printf("%s is not in PATH.", tool->programs), remedy);
    }
}

static void add_gdb(RkReport *report, const RkMachineExamination *machine)
{
    const RkGdbChoice *gdb = &machine->gdb;
    if (gdb->own_path) {
        add_fact(report, tool_words[RK_TOOL_GDB].role, gdb->own_path);
        add_fact(report, "own gdb",
                 rk_text_intern_printf("used, since %s", describe_site_gdb(gdb)));
        return;
    }
    add_tool(report, machine, RK_TOOL_GDB);
    // What a gdb from RK_OLDEST_GDB on lacks depends on the processor, and is said where it
    // matters.
    if (gdb->site_path && gdb->site_flaw != RK_GDB_FLAWLESS && gdb->site_flaw != RK_GDB_OLD) {
        add_finding(report, "old-tool", rk_text_intern_printf("%s.", describe_site_gdb(gdb)),
                    tool_words[RK_TOOL_GDB].remedy);
    }
}

RkReport *rk_report_from_machine(const RkMachineExamination *machine)
{
    RkReport *report = rk_report_new();
    report->subject = rk_text_intern_printf("host %s", machine->host);
    add_ptrace(report, machine->ptrace_scope);
    add_cores(report, machine);
    add_gdb(report, machine);
    for (RkToolKind kind = RK_TOOL_GDB + 1; kind < RK_N_TOOLS; kind++) {
        add_tool(report, machine, kind);
    }
    return report;
}
