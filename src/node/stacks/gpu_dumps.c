#include "node/stacks/gpu_dumps.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/cuda_settings.h"
#include "node/symbols/source_text.h"
#include "node/target/proc.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

// The path leads through the process's own root or folder, so it holds in a container too.
static char *make_glob(pid_t pid, const char *pattern)
{
    GString *glob = g_string_new(NULL);
    g_string_printf(glob, "/proc/%d/%s", pid, *pattern == '/' ? "root" : "cwd/");
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1] == 'p') {
            g_string_append_printf(glob, "%d", rk_proc_inner_id(pid));
            at++;
        } else if (*at == '%' && at[1] && strchr("ht", at[1])) {
            g_string_append(glob, *++at == 't' ? "[0-9]*" : g_get_host_name());
        } else {
            g_string_append_printf(glob, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
        }
    }
    return g_string_free(glob, false);
}

// Returns the newest match of @type, if it was written after @time_us, which is then set; or NULL.
static char *find_newer(const char *pattern, mode_t type, int64_t *time_us)
{
    glob_t found = {0};
    const char *newest = NULL;
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat file = {0};
        stat(found.gl_pathv[i], &file);
        int64_t written_us = file.st_mtim.tv_sec * G_USEC_PER_SEC + file.st_mtim.tv_nsec / 1000;
        if ((file.st_mode & S_IFMT) == type && written_us > *time_us) {
            newest = found.gl_pathv[i];
            *time_us = written_us;
        }
    }
    char *path = g_strdup(newest);
    globfree(&found);
    return path;
}

static void open_newer(RkGpuDumps *dumps, GError **error)
{
    int64_t written_us = dumps->written_us;
    char *path = find_newer(dumps->files, S_IFREG, &written_us);
    if (path) {
        g_free(dumps->path);
        dumps->path = path;
        dumps->dump = rk_cuda_dump_open(path, error);
        dumps->written_us = dumps->dump || !dumps->is_awaited ? written_us : dumps->written_us;
    }
}

RkGpuDumps rk_gpu_dumps_find(pid_t pid)
{
    size_t length = 0;
    char *text = rk_proc_read(pid, "environ", &length);
    g_autoptr(GBytes) environment = g_bytes_new_take(text, length);
    RkCudaSettings settings = text ? rk_cuda_read_settings(environment) : (RkCudaSettings){0};
    RkGpuDumps dumps = {pid, .is_ours = settings.is_ours};
    if (!settings.file) {
        return dumps;
    }
    if (!strstr(settings.file, "%p")) {
        dumps.problem = rk_text_intern("its GPU's dumps are not read, since only a %p in "
                                       "CUDA_COREDUMP_FILE would tell whose they are");
        return dumps;
    }
    dumps.files = make_glob(pid, settings.file);
    dumps.pipes =
        settings.pipe && strstr(settings.pipe, "%p") ? make_glob(pid, settings.pipe) : NULL;
    dumps.written_us = rk_proc_started_us(pid) - RK_COPY_SLACK_US;
    g_autoptr(GError) error = NULL;
    open_newer(&dumps, &error);
    dumps.problem = error ? rk_text_intern(error->message) : NULL;
    if (dumps.dump && !rk_cuda_dump_has_fault(dumps.dump)) {
        g_clear_pointer(&dumps.dump, rk_cuda_dump_free);
    }
    return dumps;
}

void rk_gpu_dumps_clear(RkGpuDumps *dumps)
{
    rk_cuda_dump_free(dumps->dump);
    g_free(dumps->path);
    g_free(dumps->pipes);
    g_free(dumps->files);
}

// A process that has not used the GPU has no pipe.
void rk_gpu_dumps_request(RkGpuDumps *dumps)
{
    g_autofree char *pipe =
        dumps->pipes && !dumps->dump ? find_newer(dumps->pipes, S_IFIFO, &(int64_t){0}) : NULL;
    rk_autofd int fd = pipe ? open(pipe, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    dumps->is_awaited = fd >= 0 && write(fd, "1\n", 2) > 0;
    if (pipe) {
        dumps->problem = dumps->is_awaited
                             ? NULL
                             : rk_text_intern("its GPU's driver takes no request for a dump");
    }
}

bool rk_gpu_dumps_poll(RkGpuDumps *dumps, bool is_last)
{
    if (!dumps->is_awaited) {
        return false;
    }
    g_autoptr(GError) error = NULL;
    open_newer(dumps, &error);
    if (dumps->dump && dumps->is_ours && !rk_cuda_dump_has_fault(dumps->dump)) {
        unlink(dumps->path);
    } else if (!dumps->dump && is_last) {
        dumps->problem = rk_text_intern(error ? error->message
                                              : "its GPU's driver did not write a dump in time");
    }
    return dumps->is_awaited = !dumps->dump && !is_last;
}

bool rk_gpu_dumps_save(pid_t pid, const char *path, GError **error)
{
    g_auto(RkGpuDumps) dumps = rk_gpu_dumps_find(pid);
    if (!dumps.dump) {
        return rk_fail(error, RK_ERROR_TARGET, "its process has ended");
    }
    // A dump of the user's own stays where it is, and may be as large as the GPU's memory.
    g_autofree char *real = dumps.is_ours ? NULL : realpath(dumps.path, NULL);
    if (real) {
        return symlink(real, path) == 0 || rk_fail_errno(error, "cannot write %s", path);
    }
    return g_file_set_contents_full(path, g_mapped_file_get_contents(dumps.dump->file),
                                    (gssize)g_mapped_file_get_length(dumps.dump->file),
                                    G_FILE_SET_CONTENTS_NONE, S_IRUSR | S_IWUSR, error);
}
