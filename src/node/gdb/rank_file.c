#include "node/gdb/rank_file.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

char *rk_rank_file_take_name(const RkGdbCommand *command, const char **rest)
{
    const char *text = command->arguments;
    const char *closing_quote = *text && strchr("\"'", *text) ? strchr(text + 1, *text) : NULL;
    size_t length = closing_quote                          ? (size_t)(closing_quote + 1 - text)
                    : command->kind == RK_GDB_WRITES_IMAGE ? strlen(text)
                                                           : strcspn(text, " \t");
    *rest = text + length;
    return closing_quote ? g_strndup(text + 1, length - 2) : g_strndup(text, length);
}

char *rk_rank_file_resolve(const char *name, const char *folder)
{
    if (g_str_equal(name, "~") || g_str_has_prefix(name, "~/")) {
        return g_build_filename(g_get_home_dir(), name + 1, NULL);
    }
    g_autofree char *own_folder = g_get_current_dir();
    return g_path_is_absolute(name) ? g_strdup(name)
                                    : g_build_filename(folder ? folder : own_folder, name, NULL);
}

// With several ranks, each prefers FILE.RANK. A single rank prefers FILE. If the preferred file is
// missing and the other exists, the other is read.
static bool reads_own_file(const char *path, const char *own_path, bool is_one_of_several)
{
    return is_one_of_several
               ? g_file_test(own_path, G_FILE_TEST_EXISTS) || !g_file_test(path, G_FILE_TEST_EXISTS)
               : !g_file_test(path, G_FILE_TEST_EXISTS) &&
                     g_file_test(own_path, G_FILE_TEST_EXISTS);
}

// It is not emptied: gdb does that once it has something to write.
static int open_for_writing(const char *path, bool *is_new)
{
    int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK, fd = open(path, flags | O_CREAT | O_EXCL, 0666);
    *is_new = fd >= 0;
    return fd >= 0 || errno != EEXIST ? fd : open(path, flags | O_CREAT, 0666);
}

RkRankFile *rk_rank_file_open(RkOutcome *outcome, const char *name, RkGdbCommandKind kind,
                              const RkCommandContext *context)
{
    const char *mark = context->file_mark ? context->file_mark : ".";
    g_autofree char *path = rk_rank_file_resolve(name, context->folder),
                    *own_path = g_strdup_printf("%s%s%u", path, mark, outcome->inferior->rank);
    bool reads = kind == RK_GDB_READS_FILE;
    bool is_own =
        reads ? reads_own_file(path, own_path, context->file_mark) : context->file_mark != NULL;
    RkRankFile file = {.is_announced = is_own && !reads};
    file.fd = reads ? open(is_own ? own_path : path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                    : open_for_writing(is_own ? own_path : path, &file.is_new);
    int reason = errno;
    g_autofree char *shown_path = is_own ? g_strconcat(name, mark, "RANK", NULL) : g_strdup(name);
    if (file.fd < 0) {
        rk_outcome_fail(outcome,
                        (RkCommandRemark){reads ? RK_REMARK_CANNOT_READ : RK_REMARK_CANNOT_WRITE,
                                          shown_path, reason, rk_text_intern(g_get_host_name())});
        return NULL;
    }
    file.path = g_strdup(is_own ? own_path : path);
    file.shown_path = g_steal_pointer(&shown_path);
    file.path_for_gdb = g_strdup_printf("/proc/%d/fd/%d", getpid(), file.fd);
    return g_memdup2(&file, sizeof file);
}

void rk_rank_file_close(RkRankFile *file, RkOutcome *outcome, const char *output, bool has_failed)
{
    g_autoptr(GString) text = g_string_new(output);
    bool is_named = g_string_replace(text, file->path_for_gdb, file->shown_path, 0) > 0;
    rk_outcome_print(outcome, text->str);
    if (has_failed && file->is_new) {
        unlink(file->path);
    } else if (!has_failed && file->is_announced && !is_named) {
        rk_outcome_remark(outcome, rk_remark(RK_REMARK_SAVED, file->shown_path));
    }
    rk_close(&file->fd);
    g_free(file->path);
    g_free(file->path_for_gdb);
    g_free(file->shown_path);
    g_free(file);
}
