#include "front_end/replay/replayed_process.h"

#include "common/base/error.h"
#include "common/base/own_library.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/replay/confinement.h"
#include "front_end/replay/log_file.h"
#include "front_end/replay/replay_folder.h"
#include "node/launchers/launcher.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

static char **put_before(char **environment, const char *name, const char *value)
{
    const char *old = g_environ_getenv(environment, name);
    g_autofree char *both = g_strjoin(":", value, old && *old ? old : NULL, NULL);
    return g_environ_setenv(environment, name, both, true);
}

// The debugger is to give the rank its number, and to look for no launcher and no other host.
static char **number_rank(char **environment, const RkLogHeader *header)
{
    for (size_t i = 0; i < RK_N_LAUNCHERS; i++) {
        environment = g_environ_unsetenv(environment, rk_launchers[i].rank);
    }
    uint32_t count = MAX(header->size, header->rank + 1);
    if (count == 1) {
        return environment;
    }
    g_autofree char *rank = g_strdup_printf("%u", header->rank),
                    *size = g_strdup_printf("%u", count);
    environment = g_environ_setenv(environment, "RANKLE_REPLAY_RANK", rank, true);
    return g_environ_setenv(environment, "RANKLE_REPLAY_SIZE", size, true);
}

// This is for the loader and the first constructors. The library then brings in the recorded one.
static char **make_environment(const RkLogFile *log, const char *library_folder)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **variable = log->variables; *variable; variable++) {
        if (!rk_text_matches(*variable, "RANKLE_* LD_PRELOAD=* LD_AUDIT=*")) {
            g_strv_builder_add(builder, *variable);
        }
    }
    char **environment = g_strv_builder_end(builder);
    for (char **variable = environ; *variable; variable++) {
        g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);
        if (rk_text_matches(parts[0], "LD_LIBRARY_PATH") && parts[1] && *parts[1]) {
            environment = put_before(environment, parts[0], parts[1]);
        } else if (rk_text_matches(parts[0], "RANKLE_* LD_PRELOAD") && parts[1]) {
            environment = g_environ_setenv(environment, parts[0], parts[1], true);
        }
    }
    environment = number_rank(environment, &log->header);
    // The search for leaks at exit fails under a debugger, and would change the status.
    environment =
        put_before(environment, "ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0");
    // OpenMP and OpenBLAS count the processors before the library has started.
    g_autofree char *n_cpus = g_strdup_printf("%u", MAX(log->start.n_cpus, 1));
    environment = g_environ_setenv(environment, "OMP_NUM_THREADS", n_cpus, false);
    // A folder with a space is in LD_LIBRARY_PATH, since LD_PRELOAD cannot hold it.
    g_autofree char *library = g_build_filename(strchr(library_folder, ' ') ? "" : library_folder,
                                                RK_REPLAY_LIBRARY, NULL);
    return put_before(g_environ_unsetenv(environment, RK_RECORD_VARIABLE), "LD_PRELOAD", library);
}

// All input comes from the log. But Fortran's runtime reads a file in other pieces than a pipe.
static bool replace_input(mode_t recorded, GError **error)
{
    int ends[2] = {-1, -1};
    if (S_ISREG(recorded)) {
        ends[0] = memfd_create("stdin", 0);
    } else if (S_ISCHR(recorded) || pipe(ends) != 0) {
        ends[0] = open("/dev/null", O_RDONLY);
    }
    bool ok = dup2(ends[0], STDIN_FILENO) == STDIN_FILENO;
    rk_close(&ends[1]);
    if (ends[0] != STDIN_FILENO) {
        rk_close(&ends[0]);
    }
    return ok || rk_fail_errno(error, "cannot replace the replay's stdin");
}

static void set_limit(int which, rlim_t wanted)
{
    struct rlimit limit;
    if (getrlimit(which, &limit) == 0) {
        limit.rlim_cur = MIN(wanted, limit.rlim_max);
        setrlimit(which, &limit);
    }
}

void rk_replayed_process_become(const char *log_path, const char *program, const char *files,
                                GError **error)
{
    g_autoptr(RkLogFile) log = rk_log_file_open(log_path, 0, error);
    g_autofree char *libraries = log ? rk_own_library_find_folder(RK_REPLAY_LIBRARY, error) : NULL;
    g_autofree char *folder = libraries ? rk_replay_folder_begin_run(files, error) : NULL;
    if (!folder || !replace_input(log->start.stdin_mode, error)) {
        return;
    }
    g_auto(GStrv) environment = make_environment(log, libraries);
    environment = g_environ_setenv(environment, RK_REPLAY_VARIABLE, log_path, true);
    environment = g_environ_setenv(environment, RK_REPLAY_FILES_VARIABLE, folder, true);
    set_limit(RLIMIT_STACK, log->start.stack_limit);
    set_limit(RLIMIT_CORE, 0);
    // Only the loader needs this, for libraries with relative paths. The folder may well be absent.
    G_GNUC_UNUSED int is_absent = chdir(log->folder);
    if (rk_confinement_enter(folder, log->start.pid, error)) {
        execve(program, log->arguments, environment);
        rk_fail_errno(error, "cannot run %s", program);
    }
}
