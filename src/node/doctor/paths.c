#include "node/doctor/paths.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"

#include <string.h>

enum {
    MAX_TYPOS = 2,
    MAX_MATCHES = 3,
    MAX_LEVELS_UP = 4,
};

static void add_folders_above(GPtrArray *folders, const char *path)
{
    for (int i = 0; path && strlen(path) > 1 && i < MAX_LEVELS_UP; i++) {
        g_ptr_array_add(folders, g_path_get_dirname(path));
        path = folders->pdata[folders->len - 1];
    }
}

// Returns the length of the folder that the compiler ran in if @file is under that, else SIZE_MAX.
static size_t measure_build_folder(const RkBinary *binary, const char *file)
{
    RK_FOREACH_VALUE (const RkUnit, unit, binary->units) {
        const char *folder = rk_unit_resolve(unit, ".");
        if (g_str_has_prefix(file, folder) && file[strlen(folder)] == '/') {
            return strlen(folder);
        }
    }
    return SIZE_MAX;
}

RkMove rk_source_locate(const RkBinary *binary, const char *file, const char *folder,
                        const char *hint)
{
    if (*file == '/' && (rk_path_hangs(file) || rk_binary_has_file(binary, file))) {
        return (RkMove){.file = file};
    }
    g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(g_free);
    add_folders_above(roots, hint);
    g_ptr_array_add(roots, g_strdup(folder));
    size_t n_named = roots->len, kept = measure_build_folder(binary, file);
    add_folders_above(roots, binary->path);
    for (const char *tail = strchr(file, '/'); tail; tail = strchr(tail + 1, '/')) {
        // Above the binary, a file counts only if its whole path from the build folder matches.
        for (size_t i = 0; i < ((size_t)(tail - file) > kept ? n_named : roots->len); i++) {
            const char *root = roots->pdata[i];
            g_autofree char *path = g_build_filename(root, tail, NULL);
            if (tail > file && rk_path_test(path, G_FILE_TEST_IS_REGULAR)) {
                return (RkMove){rk_text_intern_printf("%.*s", (int)(tail - file), file),
                                rk_text_intern(root), rk_text_intern(path)};
            }
        }
    }
    return (RkMove){0};
}

static GPtrArray *list_sources(const GPtrArray *binaries)
{
    GPtrArray *all = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkBinary, binary, binaries) {
        g_autoptr(GHashTable) sources = rk_binary_list_sources(binary);
        g_autoptr(GList) paths =
            g_list_sort(g_hash_table_get_keys(sources), (GCompareFunc)g_strcmp0);
        for (const GList *path = paths; path; path = path->next) {
            if (!rk_path_is_installed_source(path->data) && g_hash_table_add(seen, path->data)) {
                g_ptr_array_add(all, path->data);
            }
        }
        g_ptr_array_extend(all, binary->bare_files, NULL, NULL);
    }
    return all;
}

static bool is_gone_or_equal(const char *recorded, const char *path)
{
    if (rk_file_hangs(recorded) || rk_file_hangs(path)) {
        return false;
    }
    g_autoptr(GMappedFile) one = rk_map_file(recorded, NULL), other = rk_map_file(path, NULL);
    g_autoptr(GBytes) these = one ? g_mapped_file_get_bytes(one) : NULL,
                      those = other ? g_mapped_file_get_bytes(other) : NULL;
    return those && (!these || g_bytes_equal(these, those));
}

static size_t count_equal_last_parts(const char *a, const char *b)
{
    size_t count = 0;
    for (const char *x = a + strlen(a), *y = b + strlen(b); x > a && y > b && *--x == *--y;) {
        count += *x == '/';
    }
    return count;
}

const char *rk_source_find_alias(const GPtrArray *binaries, const char *path)
{
    g_autoptr(GPtrArray) sources = list_sources(binaries);
    const char *best = NULL;
    size_t most = 0;
    RK_FOREACH (const char, source, sources) {
        size_t count = count_equal_last_parts(source, path);
        if (count >= MAX(most, 1) && is_gone_or_equal(source, path)) {
            best = count > most ? source : NULL;
            most = count;
        }
    }
    return best;
}

// Tests whether at most @typos insertions, deletions or changes make @a into @b.
static bool is_near(const char *a, const char *b, int typos)
{
    for (; *a && g_ascii_tolower(*a) == g_ascii_tolower(*b); a++, b++) {
    }
    if (!*a || !*b) {
        return strlen(a) + strlen(b) <= (size_t)typos;
    }
    return typos > 0 && (is_near(a + 1, b, typos - 1) || is_near(a, b + 1, typos - 1) ||
                         is_near(a + 1, b + 1, typos - 1));
}

char **rk_source_list_near_matches(const GPtrArray *binaries, const char *asked)
{
    g_autoptr(GPtrArray) sources = list_sources(binaries);
    char *matches[MAX_MATCHES + 1] = {NULL};
    size_t count = 0;
    for (int typos = 0; typos <= MAX_TYPOS && count == 0; typos++) {
        RK_FOREACH (char, source, sources) {
            if (count < MAX_MATCHES && !g_strv_contains((const char **)matches, source) &&
                is_near(rk_text_basename(source), rk_text_basename(asked), typos)) {
                matches[count++] = source;
            }
        }
    }
    return count > 0 ? g_strdupv(matches) : NULL;
}
