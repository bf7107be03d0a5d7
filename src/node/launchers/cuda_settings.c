#include "node/launchers/cuda_settings.h"

#include "common/rank_interface/gpu_folder.h"
#include "common/rank_interface/link.h"
#include "node/launchers/launcher.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ON_EXCEPTION,
    ON_REQUEST,
    FLAGS,
    DUMP_FILE,
    PIPE,
};

const char *const rk_cuda_variables[] = {
    [ON_EXCEPTION] = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION",
    [ON_REQUEST] = "CUDA_ENABLE_USER_TRIGGERED_COREDUMP",
    [FLAGS] = "CUDA_COREDUMP_GENERATION_FLAGS",
    [DUMP_FILE] = "CUDA_COREDUMP_FILE",
    [PIPE] = "CUDA_COREDUMP_PIPE",
    NULL,
};

char *rk_cuda_dump_folder(const char *address)
{
    return g_strconcat(RK_GPU_FOLDER_PARENT, address, RK_GPU_FOLDER_SUFFIX, NULL);
}

bool rk_cuda_has_own_settings(void)
{
    for (const char *const *name = rk_cuda_variables; *name; name++) {
        if (g_getenv(*name)) {
            return true;
        }
    }
    return false;
}

char **rk_cuda_ask_for_dumps(char **environment, const char *folder)
{
    g_autofree char *file = g_build_filename(folder, RK_GPU_DUMP_PATTERN, NULL),
                    *pipe = g_build_filename(folder, RK_GPU_PIPE_PATTERN, NULL);
    const char *const values[] = {
        [ON_EXCEPTION] = "1", [ON_REQUEST] = "0", [FLAGS] = (RK_GPU_LIGHT_FLAGS),
        [DUMP_FILE] = file,   [PIPE] = pipe,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        environment = g_environ_setenv(environment, rk_cuda_variables[i], values[i], true);
    }
    return environment;
}

static const char *get(GBytes *environment, int variable, const char *fallback)
{
    const char *value = rk_environment_get(environment, rk_cuda_variables[variable]);
    return value ? value : fallback;
}

RkCudaSettings rk_cuda_read_settings(GBytes *environment)
{
    bool on_request = g_str_equal(get(environment, ON_REQUEST, ""), "1");
    const char *file = get(environment, DUMP_FILE, "core_%t_%h_%p.nvcudmp"),
               *flags = get(environment, FLAGS, ""),
               *address = rk_environment_get(environment, RK_LINK_VARIABLE);
    if (*file == '|' || !(on_request || g_str_equal(get(environment, ON_EXCEPTION, ""), "1"))) {
        return (RkCudaSettings){0};
    }
    bool is_harmless = strstr(flags, "skip_abort") && strstr(flags, "skip_global_memory");
    bool is_ours = address && strstr(file, address);
    const char *pipe = get(environment, PIPE, "corepipe.cuda.%h.%p");
    return (RkCudaSettings){file, is_ours || (on_request && is_harmless) ? pipe : NULL, is_ours};
}

void rk_cuda_remove_folder(const char *path)
{
    // Where the folder is gone or was never made, another user can put a link under its name.
    struct stat folder;
    if (lstat(path, &folder) != 0 || !S_ISDIR(folder.st_mode) || folder.st_uid != geteuid()) {
        return;
    }
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        unlink(file);
    }
    rmdir(path);
}
