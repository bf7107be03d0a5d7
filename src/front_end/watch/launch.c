#include "front_end/watch/launch.h"

#include "common/base/error.h"
#include "common/base/own_library.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "common/net/local_socket.h"
#include "common/rank_interface/check_link.h"
#include "common/rank_interface/heap_layout.h"
#include "common/rank_interface/link.h"
#include "common/rank_interface/nccl_log.h"
#include "node/launchers/cuda_settings.h"
#include "node/launchers/starter.h"
#include "node/target/elf_handle.h"
#include "node/target/yama.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define PRELOAD_NAME "librankle-preload.so"
#define GPU_GUARD_NAME "librankle-gpu-dumps.so"

static char **prepend(char **environment, const char *name, const char *value)
{
    const char *old = g_environ_getenv(environment, name);
    g_autofree char *both = g_strjoin(":", value, old && *old ? old : NULL, NULL);
    return g_environ_setenv(environment, name, both, true);
}

// The variables that hold the commands of Open MPI's daemons, and their defaults.
static const char *const daemons[][2] = {{"OMPI_MCA_orte_launch_agent", "orted"},
                                         {"PRTE_MCA_prte_launch_agent", "prted"}};

// Over ssh, Open MPI passes on only its own variables. Its daemons give their own to the ranks.
static char **reach_open_mpi_daemons(char **environment, const char *libraries, bool with_cuda)
{
    static const char *const names[] = {RK_LINK_VARIABLE, RK_LINK_PROGRAM_VARIABLE,
                                        RK_LINK_TICKET_VARIABLE, RK_CHECK_VARIABLE};
    // Without Rankle the user's own libraries in LD_PRELOAD would not reach the daemons either.
    g_autoptr(GString) words = g_string_append(g_string_new("env LD_PRELOAD="), libraries);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = g_environ_getenv(environment, names[i]);
        if (value) {
            g_string_append_printf(words, " %s=%s", names[i], value);
        }
    }
    // Open MPI splits this at spaces and gives it to a shell, with no way to quote.
    if (!g_regex_match_simple("^env LD_PRELOAD=/[\\w./:+@-]+( RANKLE_\\w+=[\\w./+@%-]+)+$",
                              words->str, G_REGEX_RAW, 0)) {
        return environment;
    }
    for (const char *const *name = rk_cuda_variables; with_cuda && *name; name++) {
        g_string_append_printf(words, " %s=%s", *name, g_environ_getenv(environment, *name));
    }
    const char *profiler = g_environ_getenv(environment, RK_NCCL_VARIABLE);
    if (profiler && !g_getenv(RK_NCCL_VARIABLE)) {
        g_string_append_printf(words, " " RK_NCCL_VARIABLE "=%s", profiler);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(daemons); i++) {
        const char *own = g_environ_getenv(environment, daemons[i][0]);
        g_autofree char *value = g_strjoin(" ", words->str, own ? own : daemons[i][1], NULL);
        environment = g_environ_setenv(environment, daemons[i][0], value, true);
    }
    return environment;
}

// Returns the length of "env LD_PRELOAD=..." at the start of a daemon's @command.
static int find_end_of_libraries(const char *command)
{
    return (int)(strlen("env ") + strcspn(command + strlen("env "), " "));
}

char **rk_launch_forward(char **environment, const char *name)
{
    g_autofree char *value = g_strdup(g_environ_getenv(environment, name));
    for (size_t i = 0; value && i < G_N_ELEMENTS(daemons); i++) {
        const char *command = g_environ_getenv(environment, daemons[i][0]);
        if (command && g_str_has_prefix(command, "env LD_PRELOAD=") &&
            g_regex_match_simple("^[\\w./+%-]*\\z", value, G_REGEX_RAW, 0)) {
            int end = find_end_of_libraries(command);
            g_autofree char *longer =
                g_strdup_printf("%.*s %s=%s%s", end, command, name, value, command + end);
            environment = g_environ_setenv(environment, daemons[i][0], longer, true);
        }
    }
    return environment;
}

char **rk_launch_forward_library(char **environment, const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(daemons); i++) {
        const char *command = g_environ_getenv(environment, daemons[i][0]);
        if (command && g_str_has_prefix(command, "env LD_PRELOAD=") &&
            g_regex_match_simple("^/[\\w./+@-]+\\z", path, G_REGEX_RAW, 0)) {
            int end = find_end_of_libraries(command);
            g_autofree char *longer =
                g_strdup_printf("%.*s:%s%s", end, command, path, command + end);
            environment = g_environ_setenv(environment, daemons[i][0], longer, true);
        }
    }
    return environment;
}

static char **preload(const char *library, const char *const *settings, const char *gpu_folder,
                      bool with_heap, GError **error)
{
    g_autofree char *folder = rk_own_library_find_folder(library, error);
    if (!folder) {
        return NULL;
    }
    if (strchr(folder, ':')) {
        g_set_error(error, RK_ERROR, RK_ERROR_SYSTEM,
                    "the loader cannot take a library from %s; move Rankle to a path without ':'",
                    folder);
        return NULL;
    }
    g_autofree char *program = rk_starter_remote_path();
    char **environment = g_environ_setenv(g_get_environ(), RK_LINK_PROGRAM_VARIABLE, program, true);
    for (; *settings; settings += 2) {
        environment = g_environ_setenv(environment, settings[0], settings[1], true);
    }
    environment = gpu_folder ? rk_cuda_ask_for_dumps(environment, gpu_folder) : environment;
    if (g_str_equal(library, PRELOAD_NAME)) {
        g_autofree char *profiler = g_build_filename(folder, RK_NCCL_LIBRARY, NULL);
        environment = g_environ_setenv(environment, RK_NCCL_VARIABLE, profiler, false);
    }
    environment = prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    // LD_PRELOAD is split at spaces too, and has no quoting.
    bool has_space = strchr(folder, ' ');
    g_autofree char *path = g_build_filename(has_space ? "" : folder, library, NULL);
    g_autofree char *guard = g_build_filename(has_space ? "" : folder, GPU_GUARD_NAME, NULL);
    g_autofree char *heap = g_build_filename(has_space ? "" : folder, RK_HEAP_LIBRARY, NULL);
    // Only `rankle run` asks for the first, and only `rankle debug` for the second.
    g_autofree char *libraries = g_strjoin(":", path,
                                           gpu_folder  ? guard
                                           : with_heap ? heap
                                                       : NULL,
                                           NULL);
    environment = prepend(environment, "LD_PRELOAD", libraries);
    return has_space ? prepend(environment, "LD_LIBRARY_PATH", folder)
                     : reach_open_mpi_daemons(environment, libraries, gpu_folder);
}

char **rk_launch_preload(const char *library, const char *const *settings, GError **error)
{
    return preload(library, settings, NULL, false, error);
}

char **rk_launch_environment(const char *address, const char *ticket_path, const char *gpu_folder,
                             bool with_heap, GError **error)
{
    const char *settings[] = {RK_LINK_VARIABLE, address, RK_LINK_TICKET_VARIABLE, ticket_path,
                              NULL};
    return preload(PRELOAD_NAME, settings, gpu_folder, with_heap, error);
}

// A set-uid program is left alone, since under ptrace it would lose its privileges.
bool rk_launch_needs_wrapping(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    rk_autofd int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    struct stat file;
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_INTERP) {
            return false;
        }
    }
    return elf_kind(elf) == ELF_K_ELF && fstat(fd, &file) == 0 &&
           !(file.st_mode & (S_ISUID | S_ISGID));
}

// Returns whether the agent replies. If @admits_agent, the agent is first named to Yama as our
// tracer. This runs between fork and exec, where the parent's event loop must not.
static bool call_agent(const char *address, RkLinkKind kind, bool admits_agent)
{
    rk_autofd int fd = rk_local_connect(address, SOCK_SEQPACKET);
    RkLinkMessage message = {.kind = kind, .tid = getpid()};
    pid_t agent = rk_local_peer(fd);
    if (admits_agent && agent > 0) {
        prctl(PR_SET_PTRACER, (unsigned long)agent, 0, 0, 0);
    }
    return send(fd, &message, sizeof message, MSG_NOSIGNAL) > 0 &&
           rk_fd_block_until_ready(fd, POLLIN, RK_LINK_PATIENCE_S * 1000) &&
           read(fd, &(char){0}, 1) == 1;
}

static void announce_as_rank(const char *address)
{
    if (address) {
        call_agent(address, RK_LINK_WRAP,
                   !rk_yama_is_present() || !call_agent(address, RK_LINK_ACCESS, false));
    }
}

static int explain_failed_exec(const char *program, int number, GError **error)
{
    g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "cannot run %s: %s", program,
                number == ENOENT && !strchr(program, '/') ? "it is not in PATH"
                                                          : g_strerror(number));
    return number == ENOENT ? RK_EXIT_NOT_FOUND : RK_EXIT_CANNOT_EXECUTE;
}

int rk_launch_wrapped(char **argv, GError **error)
{
    announce_as_rank(g_getenv(RK_LINK_VARIABLE));
    execvp(argv[0], argv);
    return explain_failed_exec(argv[0], errno, error);
}

// Whoever is at the other end of a pipe must see it close when the job closes it.
static void leave_streams(void)
{
    rk_autofd int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
}

static bool is_32_bit(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    rk_autofd int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    return gelf_getclass(elf) == ELFCLASS32;
}

// Returns a copy of @environment with the user's own LD_PRELOAD.
static char **withdraw_libraries(char **environment)
{
    const char *users = g_getenv("LD_PRELOAD");
    char **copy = g_environ_unsetenv(g_strdupv(environment), "LD_PRELOAD");
    return users ? g_environ_setenv(copy, "LD_PRELOAD", users, true) : copy;
}

pid_t rk_launch_start(char **argv, char **environment, const RkSignalRelay *signals, int *status,
                      GError **error)
{
    bool wraps = rk_launch_needs_wrapping(argv[0]);
    // Its loader would complain of our libraries. Later programs are seen to by those libraries.
    g_auto(GStrv) plain = is_32_bit(argv[0]) ? withdraw_libraries(environment) : NULL;
    environment = plain ? plain : environment;
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0) {
        if (wraps) {
            announce_as_rank(g_environ_getenv(environment, RK_LINK_VARIABLE));
        }
        rk_signal_relay_restore(signals);
        execvpe(argv[0], argv, environment);
        _exit(write(ends[1], &errno, sizeof errno) < 0);
    }
    if (pid < 0) {
        rk_fail_errno(error, "cannot start %s", argv[0]);
    }
    rk_close(&ends[1]);
    int number;
    if (pid > 0 && read(ends[0], &number, sizeof number) == sizeof number) {
        *status = explain_failed_exec(argv[0], number, error);
        pid = -1;
    }
    rk_close(&ends[0]);
    leave_streams();
    return pid;
}

RkJobOutcome rk_launch_outcome(int wait_status)
{
    return wait_status == 0         ? RK_OUTCOME_FINISHED
           : WIFEXITED(wait_status) ? RK_OUTCOME_EXIT
                                    : RK_OUTCOME_KILLED;
}
