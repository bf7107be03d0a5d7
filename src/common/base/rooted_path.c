// This also runs in gdb, behind stat() and open(), so it calls their *at() forms.
#include "common/base/rooted_path.h"

#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40, // As in the kernel.
};

// Returns what follows @word and a number at the start of @text, or NULL.
static const char *skip_numbered(const char *text, const char *word)
{
    const char *number = text && g_str_has_prefix(text, word) ? text + strlen(word) : NULL;
    return number && g_ascii_isdigit(*number) ? number + strspn(number, G_CSET_DIGITS) : NULL;
}

const char *rk_path_inside(const char *path)
{
    const char *link = skip_numbered(path, "/proc/");
    const char *inside = link && g_str_has_prefix(link, "/root") ? link + strlen("/root")
                                                                 : skip_numbered(link, "/fd/");
    return inside && *inside == '/' ? inside : path;
}

bool rk_path_is_rooted(const char *path)
{
    return rk_path_inside(path) != path;
}

char *rk_path_in_same_root(const char *neighbour, const char *file)
{
    int root_length = *file == '/' ? (int)(rk_path_inside(neighbour) - neighbour) : 0;
    return g_strdup_printf("%.*s%s", root_length, neighbour, file);
}

// Appends @inside to the root in @path, and follows each link from that root.
static bool walk(GString *path, const char *inside)
{
    size_t root_length = path->len;
    g_autoptr(GString) rest = g_string_new(inside);
    for (int n_links = 0; rest->len > 0;) {
        size_t before = path->len, length = strcspn(rest->str, "/");
        g_autofree char *name = g_strndup(rest->str, length);
        g_string_erase(rest, 0, (gssize)MIN(length + 1, rest->len));
        if (g_str_equal(name, "..") && before > root_length) {
            g_string_truncate(path, strrchr(path->str, '/') - path->str);
        }
        if (!*name || g_str_equal(name, ".") || g_str_equal(name, "..")) {
            continue;
        }
        g_string_append(g_string_append_c(path, '/'), name);
        char target[PATH_MAX];
        ssize_t size = readlinkat(AT_FDCWD, path->str, target, sizeof target);
        if (size < 0 && errno != EINVAL) {
            return false;
        }
        if (size > 0 && ++n_links > MAX_LINKS) {
            errno = ELOOP;
            return false;
        }
        if (size > 0) {
            g_string_prepend_len(g_string_prepend_c(rest, '/'), target, size);
            g_string_truncate(path, *target == '/' ? root_length : before);
        }
    }
    return true;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return fstatat(AT_FDCWD, a, &x, 0) == 0 && fstatat(AT_FDCWD, b, &y, 0) == 0 &&
           x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

// The kernel names a file of a chroot from our root, and a file of a container from that one's.
static char *resolve_inside(const char *root, const char *inside)
{
    g_autofree char *folder = g_file_read_link(root, NULL);
    g_autoptr(GString) path = g_string_new(root);
    if (folder && walk(path, inside)) {
        g_autofree char *plain = g_build_filename(folder, path->str + strlen(root), NULL);
        return is_same_file(plain, path->str) ? realpath(plain, NULL) : g_strdup(path->str);
    }
    int reason = folder ? errno : ENOENT;
    bool is_plain = folder && g_str_has_prefix(inside, folder) && inside[strlen(folder)] == '/';
    if (is_plain || g_str_has_prefix(rk_text_basename(inside), "librankle-")) {
        return realpath(inside, NULL);
    }
    errno = reason;
    return NULL;
}

char *rk_path_resolve(const char *path)
{
    const char *inside = rk_path_inside(path);
    if (inside == path) {
        return realpath(path, NULL);
    }
    g_autofree char *root = g_strndup(path, inside - path);
    // gdb gives this name to a program that it cannot find by its own.
    g_autofree char *program = g_strcmp0(skip_numbered(inside, "/proc/"), "/exe") == 0
                                   ? g_file_read_link(inside, NULL)
                                   : NULL;
    if (!program && g_str_has_prefix(inside, "/proc/")) {
        errno = ENOENT; // The container's /proc/self would be ours.
        return NULL;
    }
    return resolve_inside(root, program ? program : inside);
}
