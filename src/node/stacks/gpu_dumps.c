#include "node/stacks/gpu_dumps.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/gpu_folder.h"
#include "node/launchers/cuda_settings.h"
#include "node/runtimes/environment.h"
#include "node/stacks/gpu_mps.h"
#include "node/symbols/source_text.h"
#include "node/target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

// A driver may take no notice of a short write to its pipe. One that takes each write for a request
// has by then begun its dump, and so is not asked many times over.
#define FILL_PIPE_AFTER_US (300 * G_TIME_SPAN_MILLISECOND)
#define FULL_PIPE_BYTES (1 << 20)

// A rank that outlives its child's fault by more has got over it.
#define CHILD_FAULT_US G_TIME_SPAN_MINUTE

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

// The writer need not be the process itself.
static bool is_being_written(pid_t pid, const char *path, int64_t written_us)
{
    g_autofree char *descriptors = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) entries = g_dir_open(descriptors, 0, NULL);
    struct stat dump = {0}, file;
    stat(path, &dump);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *link = g_build_filename(descriptors, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target && g_str_equal(rk_text_basename(target), rk_text_basename(path)) &&
            stat(link, &file) == 0 && file.st_ino == dump.st_ino) {
            return true;
        }
    }
    return ABS(g_get_real_time() - written_us) < G_TIME_SPAN_SECOND;
}

typedef enum {
    NO_NEW_FILE,
    UNFINISHED,
    FINISHED, // Whole, or damaged for good.
} Progress;

static Progress open_newer(RkGpuDumps *dumps)
{
    int64_t written_us = dumps->written_us;
    char *path = find_newer(dumps->files, S_IFREG, &written_us);
    if (!path) {
        return NO_NEW_FILE;
    }
    g_free(dumps->path);
    dumps->path = path;
    // Asked first, since the driver may finish the file just after it was found cut short.
    bool may_grow = is_being_written(dumps->pid, path, written_us);
    g_autoptr(GError) error = NULL;
    dumps->dump = rk_cuda_dump_open(path, &error);
    dumps->problem = error ? rk_text_intern(error->message) : NULL;
    if (!dumps->dump && may_grow) {
        return UNFINISHED;
    }
    dumps->written_us = written_us;
    if (dumps->dump && dumps->is_ours && !rk_cuda_dump_has_fault(dumps->dump)) {
        unlink(path);
    }
    return FINISHED;
}

RkGpuDumps rk_gpu_dumps_find(pid_t pid)
{
    g_autoptr(GBytes) environment = rk_environment_read(pid);
    RkCudaSettings settings = rk_cuda_read_settings(environment);
    RkGpuDumps dumps = {pid, .since_us = g_get_monotonic_time(), .is_ours = settings.is_ours};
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
    dumps.is_awaited = open_newer(&dumps) == UNFINISHED;
    if (dumps.dump && !rk_cuda_dump_has_fault(dumps.dump)) {
        g_clear_pointer(&dumps.dump, rk_cuda_dump_free);
    }
    return dumps;
}

// What the driver has left in its pipe could count as further requests.
static void withdraw_request(RkGpuDumps *dumps)
{
    rk_autofd int fd = dumps->pipe ? open(dumps->pipe, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    char bytes[4096];
    for (size_t n = 0; n <= FULL_PIPE_BYTES && read(fd, bytes, sizeof bytes) > 0;
         n += sizeof bytes) {
    }
    g_clear_pointer(&dumps->pipe, g_free);
}

void rk_gpu_dumps_clear(RkGpuDumps *dumps)
{
    withdraw_request(dumps);
    rk_cuda_dump_free(dumps->dump);
    g_free(dumps->path);
    g_free(dumps->pipes);
    g_free(dumps->files);
}

static bool write_to_pipe(const char *pipe, size_t count)
{
    rk_autofd int fd = open(pipe, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    g_autofree char *bytes = g_strnfill(count, '\n');
    if (count > PIPE_BUF) {
        fcntl(fd, F_SETPIPE_SZ, (int)count);
    }
    return fd >= 0 && write(fd, bytes, count) > 0;
}

// Returns the path of the process's link with @suffix, in Rankle's own folder.
static char *name_link(const RkGpuDumps *dumps, const char *suffix)
{
    g_autofree char *folder = g_path_get_dirname(dumps->files);
    return g_strdup_printf("%s/%d%s", folder, rk_proc_inner_id(dumps->pid), suffix);
}

void rk_gpu_dumps_adopt_childs(RkGpuDumps *dumps)
{
    g_autofree char *link =
        dumps->is_ours && !dumps->dump ? name_link(dumps, RK_GPU_CHILD_SUFFIX) : NULL;
    int64_t since_us = g_get_real_time() - CHILD_FAULT_US;
    g_autofree char *path = link ? find_newer(link, S_IFREG, &since_us) : NULL;
    dumps->dump = path ? rk_cuda_dump_open(path, NULL) : dumps->dump;
}

// Tells the library in the rank of the request. Returns false if that library does not expect one.
static bool announce_request(const RkGpuDumps *dumps)
{
    g_autofree char *guarded = name_link(dumps, RK_GPU_GUARDED_SUFFIX),
                    *asked = name_link(dumps, RK_GPU_ASKED_SUFFIX);
    return access(guarded, F_OK) == 0 && (symlink(".", asked) == 0 || errno == EEXIST);
}

// A process that has not used the GPU has no pipe, and nor has one that found MPS as it started.
void rk_gpu_dumps_request(RkGpuDumps *dumps)
{
    if (!dumps->pipes || dumps->dump || dumps->is_awaited) {
        return;
    }
    g_autofree char *pipe = find_newer(dumps->pipes, S_IFIFO, &(int64_t){0});
    g_autoptr(GBytes) environment = rk_environment_read(dumps->pid);
    if (rk_gpu_may_use_mps(dumps->pid, environment)) {
        dumps->problem = rk_text_intern("its kernels are not read, since under MPS a dump would "
                                        "make the server's other clients fault");
    } else if (pipe && (!dumps->is_ours || announce_request(dumps))) {
        dumps->pipe = g_steal_pointer(&pipe);
        dumps->is_awaited = true;
    }
}

// A driver that waits in open() is no reader for a moment after the process has been paused.
// Returns false if it takes no request.
static bool deliver_request(RkGpuDumps *dumps, int64_t waited_us)
{
    bool is_late = waited_us > FILL_PIPE_AFTER_US;
    if (!dumps->is_delivered) {
        dumps->is_delivered = write_to_pipe(dumps->pipe, 1);
        dumps->problem =
            rk_text_intern(dumps->is_delivered ? "its GPU's driver did not write a dump in time"
                                               : "its GPU's driver takes no request for a dump");
    } else if (is_late && !dumps->is_pipe_filled) {
        dumps->is_pipe_filled = write_to_pipe(dumps->pipe, FULL_PIPE_BYTES);
    }
    return dumps->is_delivered || waited_us < G_TIME_SPAN_SECOND;
}

bool rk_gpu_dumps_poll(RkGpuDumps *dumps, bool is_last)
{
    if (!dumps->is_awaited) {
        return false;
    }
    Progress progress = open_newer(dumps);
    int64_t waited_us = g_get_monotonic_time() - dumps->since_us;
    if (progress != NO_NEW_FILE) {
        withdraw_request(dumps);
    } else if (dumps->pipe && !deliver_request(dumps, waited_us)) {
        is_last = true;
    }
    bool has_time = !is_last || (progress == UNFINISHED &&
                                 waited_us < RK_GPU_DUMP_PATIENCE_S * G_TIME_SPAN_SECOND);
    return dumps->is_awaited = progress != FINISHED && has_time;
}

bool rk_gpu_dumps_save(pid_t pid, const char *path, GError **error)
{
    g_auto(RkGpuDumps) dumps = rk_gpu_dumps_find(pid);
    rk_gpu_dumps_adopt_childs(&dumps);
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
