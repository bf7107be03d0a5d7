#include "node/doctor/machine.h"

#include "common/base/text.h"
#include "node/doctor/causes.h"

#include <string.h>
#include <sys/resource.h>

static const struct {
    const char *role, *programs;
    const char *device; // If this file exists, or with "" always, one of the programs is needed.
    const char *remedy;
} tools[] = {
    {"debugger", "gdb", "", "apt install gdb, or without root: conda install -c conda-forge gdb"},
    {"debugger", "cuda-gdb", "/dev/nvidiactl", "conda install -c conda-forge cuda-gdb"},
    {"debugger", "rocgdb", "/dev/kfd", "apt install rocm-gdb, or: module load rocm"},
    {"checker", "valgrind"},
    {"checker", "compute-sanitizer", "/dev/nvidiactl",
     "conda install -c conda-forge cuda-sanitizer-api"},
    {"launcher", "mpirun mpiexec srun torchrun flux jsrun aprun ssh"},
};

static void add_fact(RkReport *report, const char *name, const char *value)
{
    g_array_append_vals(report->facts, &(RkFact){rk_text_intern(name), rk_text_intern(value)}, 1);
}

// Returns "" for a setting that this kernel lacks.
static char *read_setting(const char *name)
{
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : g_strdup("");
}

static void check_ptrace(RkReport *report)
{
    static const char *const meanings[] = {
        "you may trace your own processes",
        "a job can be looked at only if `rankle run` or `rankle debug` has started it",
        "only root may trace", "nobody may trace"};
    g_autofree char *setting = read_setting("yama/ptrace_scope");
    guint64 scope = MIN(g_ascii_strtoull(setting, NULL, 10), G_N_ELEMENTS(meanings) - 1);
    add_fact(report, "ptrace", meanings[scope]);
    if (scope > 0) {
        rk_cause_add(report->findings, "ptrace", NULL,
                     scope < 3 ? "As root: sysctl kernel.yama.ptrace_scope=0"
                               : "As root, set kernel.yama.ptrace_scope=0 in /etc/sysctl.d, and "
                                 "reboot.",
                     "kernel.yama.ptrace_scope is %s: %s.", setting, meanings[scope]);
    }
}

static void check_cores(RkReport *report)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_CORE, &limit);
    g_autofree char *size = limit.rlim_cur == RLIM_INFINITY
                                ? g_strdup("unlimited")
                                : rk_text_bytes((int64_t)limit.rlim_cur);
    add_fact(report, "core limit", size);
    if (limit.rlim_cur == 0) {
        rk_cause_add(report->findings, "core-limit", NULL,
                     limit.rlim_max == 0
                         ? "The hard limit is 0 too; use `rankle run --cores 1`, which ignores it."
                         : "Run `ulimit -c \"$(ulimit -Hc)\"`, or use `rankle run --cores 1`.",
                     "The limit for core files is 0, so a crash leaves none.");
    }
    g_autofree char *pattern = read_setting("core_pattern"),
                    *uses_pid = read_setting("core_uses_pid");
    add_fact(report, "core pattern", pattern);
    bool is_piped = *pattern == '|' || *pattern == '@';
    if (is_piped || (!strstr(pattern, "%p") && !strstr(pattern, "%P") && *uses_pid != '1')) {
        rk_cause_add(
            report->findings, "core-pattern", NULL,
            "Use `rankle run --cores N`, or as root: sysctl kernel.core_pattern=core.%h.%p",
            is_piped ? "Core files go to a program (%s), and not to the job's folder."
                     : "Core files are all called %s, so ranks overwrite each other's.",
            pattern);
    }
}

static void check_gdb(RkReport *report, char *path, const char *remedy)
{
    g_autofree char *output = NULL;
    g_spawn_sync(
        NULL, (char *[]){"timeout", "20", path, "-nx", "-batch", "-ex", "output $_gdb_major", NULL},
        NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL, NULL,
        NULL);
    if (!output || g_ascii_strtoll(output, NULL, 10) < RK_OLDEST_GDB) {
        rk_cause_add(report->findings, "old-tool", NULL, remedy,
                     "%s is older than gdb %d, or does not start.", path, RK_OLDEST_GDB);
    }
}

static void check_tools(RkReport *report)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        g_auto(GStrv) programs = g_strsplit(tools[i].programs, " ", -1);
        size_t n_before = report->facts->len;
        for (char **program = programs; *program; program++) {
            g_autofree char *path = g_find_program_in_path(*program);
            if (path) {
                add_fact(report, tools[i].role, path);
            }
            if (path && g_str_equal(*program, "gdb")) {
                check_gdb(report, path, tools[i].remedy);
            }
        }
        if (report->facts->len > n_before) {
            continue;
        }
        add_fact(report, tools[i].role, rk_text_intern_printf("not found: %s", tools[i].programs));
        const char *device = tools[i].device;
        if (device && (!*device || g_file_test(device, G_FILE_TEST_EXISTS))) {
            rk_cause_add(report->findings, "missing-tool", NULL, tools[i].remedy,
                         "%s is not in PATH.", tools[i].programs);
        }
    }
}

RkReport *rk_examine_machine(void)
{
    RkReport *report = rk_report_new();
    report->subject = rk_text_intern_printf("host %s", g_get_host_name());
    check_ptrace(report);
    check_cores(report);
    check_tools(report);
    return report;
}

bool rk_machine_has_amx(void)
{
    g_autofree char *processors = NULL;
    return g_file_get_contents("/proc/cpuinfo", &processors, NULL, NULL) &&
           strstr(processors, " amx_tile");
}
