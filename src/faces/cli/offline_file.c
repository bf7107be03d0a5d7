#include "faces/cli/offline_file.h"

#include "common/base/error.h"
#include "common/base/same_file.h"
#include "faces/cli/output.h"
#include "front_end/storage/report_names.h"
#include "front_end/storage/whole_file.h"

#include <stdlib.h>
#include <sys/stat.h>

// Between two writes. Within these limits, writing takes a tenth of Rankle's time at most.
#define MIN_PAUSE_US (50 * G_TIME_SPAN_MILLISECOND)
#define MAX_PAUSE_US G_TIME_SPAN_SECOND
#define PAUSE_PER_WRITE_TIME 9

struct RkOfflineFile {
    char *path; // Absolute, and past any link.
    RkOfflineRender *render;
    void *data;
    RkTask *writer;
    RkCondition touched;
    bool is_stale, has_failed;
    int64_t due_us;
};

static bool is_named_like_page(const char *path)
{
    return g_regex_match_simple("\\.html?$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

// Returns where the page goes, or NULL.
static char *check_path(const char *path, const char *const *inputs, GError **error)
{
    RkOutput output = {.path = (char *)path};
    g_autofree char *real = realpath(path, NULL);
    const char *streams[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr", NULL};
    const char *problem =
        !is_named_like_page(path) ? "is written as a page, so its name must end in .html"
        : real && !g_file_test(real, G_FILE_TEST_IS_REGULAR) ? "is no plain file; name one"
        : real && !is_named_like_page(real) ? "is a link to a file that is no page; name another"
        : rk_is_one_of_files(path, streams) ? "is also Rankle's input or output; name another file"
                                            : NULL;
    if (!rk_output_check_inputs(&output, inputs, error)) {
        return NULL;
    }
    if (problem) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "-o: '%s' %s", path, problem);
        return NULL;
    }
    if (!rk_output_check(&output, error)) {
        return NULL;
    }
    g_autofree char *folder = g_get_current_dir();
    return real                       ? g_steal_pointer(&real)
           : g_path_is_absolute(path) ? g_strdup(path)
                                      : g_build_filename(folder, path, NULL);
}

bool rk_offline_file_write(RkOfflineFile *file, GError **error)
{
    int64_t began_us = g_get_monotonic_time();
    g_autofree char *page = file->render(file->data);
    bool ok = rk_whole_file_replace(file->path, page, error);
    int64_t now_us = g_get_monotonic_time();
    file->due_us =
        now_us + CLAMP(PAUSE_PER_WRITE_TIME * (now_us - began_us), MIN_PAUSE_US, MAX_PAUSE_US);
    file->is_stale = false;
    return ok;
}

// A full disk must not end the job, and may have room again later.
static void keep_writing(void *data)
{
    RkOfflineFile *file = data;
    while (!rk_task_is_cancelled()) {
        g_autoptr(GError) error = NULL;
        if (!file->is_stale) {
            rk_wait((RkWakeUp){.condition = &file->touched, .is_cancellable = true},
                    RK_NO_DEADLINE);
        } else if (g_get_monotonic_time() < file->due_us) {
            rk_wait((RkWakeUp){.is_cancellable = true}, file->due_us);
        } else if (!rk_offline_file_write(file, &error)) {
            if (!file->has_failed) {
                rk_output_say(error->message);
            }
            file->has_failed = file->is_stale = true;
            file->due_us = g_get_monotonic_time() + MAX_PAUSE_US;
        }
    }
}

RkOfflineFile *rk_offline_file_new(const char *path, const char *const *inputs,
                                   RkOfflineRender *render, void *data, GError **error)
{
    RkOfflineFile *file = g_new(RkOfflineFile, 1);
    *file = (RkOfflineFile){check_path(path, inputs, error), render, data};
    struct stat earlier;
    if (!file->path ||
        (stat(file->path, &earlier) == 0 && earlier.st_size > 0 &&
         !rk_report_back_up(file->path, error)) ||
        !rk_offline_file_write(file, error)) {
        rk_offline_file_free(file);
        return NULL;
    }
    file->writer = rk_task_start(keep_writing, file);
    return file;
}

void rk_offline_file_free(RkOfflineFile *file)
{
    if (file) {
        rk_task_stop(file->writer);
        g_free(file->path);
        g_free(file);
    }
}

void rk_offline_file_touch(RkOfflineFile *file)
{
    file->is_stale = true;
    rk_condition_notify(&file->touched);
}
