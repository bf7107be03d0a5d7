#include "node/doctor/machine.h"

#include <string.h>
#include <sys/resource.h>

static const struct {
    const char *programs;
    const char *device; // If this file exists, or with "" always, one of the programs is needed.
} tools[RK_N_TOOLS] = {
    [RK_TOOL_GDB] = {"gdb", ""},
    [RK_TOOL_CUDA_GDB] = {"cuda-gdb", "/dev/nvidiactl"},
    [RK_TOOL_ROCGDB] = {"rocgdb", "/dev/kfd"},
    [RK_TOOL_VALGRIND] = {"valgrind"},
    [RK_TOOL_COMPUTE_SANITIZER] = {"compute-sanitizer", "/dev/nvidiactl"},
    [RK_TOOL_LAUNCHER] = {"mpirun mpiexec srun torchrun flux jsrun aprun ssh"},
};

// Returns "" for a setting that this kernel lacks.
static char *read_setting(const char *name)
{
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : g_strdup("");
}

static void examine_cores(RkMachineExamination *machine)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_CORE, &limit);
    machine->core_limit_bytes = limit.rlim_cur == RLIM_INFINITY ? -1 : (int64_t)limit.rlim_cur;
    machine->is_hard_core_limit_zero = limit.rlim_max == 0;
    const char *pattern = machine->core_pattern = read_setting("core_pattern");
    g_autofree char *uses_pid = read_setting("core_uses_pid");
    machine->cores_are_piped = *pattern == '|' || *pattern == '@';
    machine->cores_share_name =
        !strstr(pattern, "%p") && !strstr(pattern, "%P") && *uses_pid != '1';
}

static RkTool find_tool(RkToolKind kind)
{
    const char *device = tools[kind].device;
    RkTool tool = {tools[kind].programs, g_ptr_array_new_with_free_func(g_free),
                   device && (!*device || g_file_test(device, G_FILE_TEST_EXISTS))};
    g_auto(GStrv) programs = g_strsplit(tool.programs, " ", -1);
    for (char **program = programs; *program; program++) {
        char *path = g_find_program_in_path(*program);
        if (path) {
            g_ptr_array_add(tool.paths, path);
        }
    }
    return tool;
}

RkMachineExamination *rk_examine_machine(RkGdbChoice gdb)
{
    g_autofree char *scope = read_setting("yama/ptrace_scope");
    RkMachineExamination machine = {g_get_host_name(), g_ascii_strtoull(scope, NULL, 10),
                                    .gdb = gdb};
    examine_cores(&machine);
    for (RkToolKind kind = 0; kind < RK_N_TOOLS; kind++) {
        machine.tools[kind] = find_tool(kind);
    }
    return g_memdup2(&machine, sizeof machine);
}

bool rk_machine_has_amx(void)
{
    g_autofree char *processors = NULL;
    return g_file_get_contents("/proc/cpuinfo", &processors, NULL, NULL) &&
           strstr(processors, " amx_tile");
}
