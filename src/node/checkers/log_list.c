#include "node/checkers/log_list.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/checker.h"
#include "node/checkers/job_output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    OVERLAP_BYTES = 256,
    TEXT_BYTES = 512, // A file with a zero byte among the first of these is no text.
};

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *rk_folder_list(const char *folder, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, error);
    if (!entries) {
        return NULL;
    }
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (name[0] != '.' && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
            g_ptr_array_add(names, g_strdup(name));
        }
    }
    g_ptr_array_sort(names, compare_names);
    return names;
}

// Returns the last number that the first group of @pattern finds in @text, other than @except.
static uint32_t find_number(const char *pattern, const char *text, uint32_t except)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    uint32_t found = RK_NO_RANK;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *digits = g_match_info_fetch(match, 1);
        guint64 number = g_ascii_strtoull(digits, NULL, 10);
        found = number != except && number < RK_MAX_RANKS ? number : found;
    }
    return found;
}

// A checker's first line may follow any amount of a build's or a program's output.
static const RkLogFormat *search_output(int fd)
{
    g_autofree char *block = g_malloc(RK_LOG_LINE_BYTES + 1);
    // The blocks overlap, so that no signature is cut in two.
    for (off_t offset = 0;; offset += RK_LOG_LINE_BYTES - OVERLAP_BYTES) {
        ssize_t length = pread(fd, block, RK_LOG_LINE_BYTES, offset);
        if (length <= 0 || (offset == 0 && memchr(block, '\0', MIN(length, TEXT_BYTES)))) {
            return NULL;
        }
        // Ranks that append to one file over NFS leave runs of zero bytes in it.
        for (ssize_t i = 0; i < length; i++) {
            block[i] = block[i] ? block[i] : '\n';
        }
        block[length] = '\0';
        rk_job_output_clean(block);
        const RkLogFormat *format = rk_checker_recognise(block, true);
        if (format) {
            return format;
        }
    }
}

// Sets the format, and returns the id of the process or job that wrote the log.
static uint32_t recognise(const char *folder, RkLogFile *file)
{
    g_autofree char *path = g_build_filename(folder, file->name, NULL);
    g_autofree char *beginning = g_malloc0(RK_LOG_LINE_BYTES + 1);
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : read(fd, beginning, RK_LOG_LINE_BYTES);
    const char *problem = length < 0 ? g_strerror(errno) : "it is no checker's log";
    file->format = rk_checker_recognise(beginning, false);
    // A job's output may also have a sanitizer's warning, or only mention its name.
    const RkLogFormat *within =
        !file->format || file->format == &rk_log_sanitizer ? search_output(fd) : NULL;
    file->format = within ? within : file->format;
    file->problem = rk_text_intern(length == 0 ? "it is empty"
                                   : strstr(beginning, "== Using Valgrind-")
                                       ? "it is Valgrind's text; run Valgrind with --xml=yes"
                                       : problem);
    if (g_str_has_prefix(file->name, "slurm-")) {
        return find_number("^slurm-(\\d+)", file->name, RK_NO_RANK);
    }
    return file->format == &rk_log_sanitizer && strrchr(file->name, '.')
               ? find_number("^\\.(\\d+)$", strrchr(file->name, '.'), RK_NO_RANK)
               : find_number("<pid>(\\d+)", beginning, RK_NO_RANK);
}

static char *shape_of(const char *name)
{
    GString *shape = g_string_new(NULL);
    for (; *name; name++) {
        g_string_append_len(shape, name, !g_ascii_isdigit(*name));
    }
    return g_string_free(shape, false);
}

// A file that is named like the logs is one of them, even if it cannot be read.
static GPtrArray *list_siblings(GArray *files)
{
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH_VALUE (const RkLogFile, file, files) {
        if (file->format) {
            g_hash_table_add(shapes, shape_of(file->name));
        }
    }
    GPtrArray *siblings = g_ptr_array_new();
    RK_FOREACH_VALUE (RkLogFile, file, files) {
        g_autofree char *shape = shape_of(file->name);
        if (g_hash_table_contains(shapes, shape)) {
            g_ptr_array_add(siblings, file);
        } else {
            file->rank = RK_NO_RANK;
        }
    }
    return siblings;
}

static const char *guess_ranks(GArray *files)
{
    g_autoptr(GPtrArray) logs = list_siblings(files);
    g_autoptr(RkRankSet) numbers = rk_rank_set_new();
    RK_FOREACH (const RkLogFile, file, logs) {
        if (file->rank != RK_NO_RANK) {
            rk_rank_set_add(numbers, file->rank);
        }
    }
    if (rk_rank_set_count(numbers) == logs->len) {
        return "the number in each log's name is taken for its rank";
    }
    for (uint32_t i = 0; i < logs->len; i++) {
        ((RkLogFile *)logs->pdata[i])->rank = i;
    }
    return "the logs' names do not tell their ranks, as rank3.xml would, so they are numbered in "
           "the order of their names";
}

GArray *rk_log_list_new(const char *folder, const GPtrArray *names, const char **guess)
{
    GArray *files = g_array_new(false, true, sizeof(RkLogFile));
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint32_t));
    bool are_named = true;
    RK_FOREACH (char, name, names) {
        RkLogFile file = {name, .rank = find_number("(?i)^.*?rank[-_.]?(\\d+)", name, RK_NO_RANK)};
        uint32_t number = find_number("(\\d+)", name, recognise(folder, &file));
        are_named &= !file.format || file.rank != RK_NO_RANK;
        g_array_append_val(files, file);
        g_array_append_val(numbers, number);
    }
    for (size_t i = 0; !are_named && i < files->len; i++) {
        g_array_index(files, RkLogFile, i).rank = g_array_index(numbers, uint32_t, i);
    }
    RK_FOREACH_VALUE (RkLogFile, file, files) {
        file->is_named = are_named;
    }
    *guess = are_named ? NULL : guess_ranks(files);
    return files;
}
