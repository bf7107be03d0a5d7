#include "node/symbols/source_text.h"

#include "common/base/hung_files.h"
#include "common/base/rooted_path.h"
#include "common/base/text.h"
#include "node/target/proc.h"

#include <string.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_LINE_BYTES = 200,
};

typedef struct {
    int64_t modified_us;
    char *text;        // NULL if the file cannot be read.
    GHashTable *lines; // From a line's number to its interned text, for those asked for.
    bool was_hung;     // So it is tried again.
} SourceFile;

struct RkSourceCache {
    GHashTable *files;      // By interned path, which is rooted for a process in a container.
    GHashTable *containers; // By thread id: its interned root; or "" if that is ours.
    GHashTable *true_lines;
};

static void source_file_free(gpointer data)
{
    SourceFile *file = data;
    g_free(file->text);
    g_hash_table_unref(file->lines);
    g_free(file);
}

RkSourceCache *rk_source_cache_new(void)
{
    RkSourceCache *cache = g_new(RkSourceCache, 1);
    cache->files = g_hash_table_new_full(NULL, NULL, NULL, source_file_free);
    cache->containers = g_hash_table_new(NULL, NULL);
    cache->true_lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return cache;
}

void rk_source_cache_free(RkSourceCache *cache)
{
    g_hash_table_unref(cache->files);
    g_hash_table_unref(cache->containers);
    g_hash_table_unref(cache->true_lines);
    g_free(cache);
}

int64_t *rk_source_cache_true_line(RkSourceCache *cache, const RkFrame *frame)
{
    int64_t *line = g_hash_table_lookup(cache->true_lines, frame);
    if (!line) {
        line = g_memdup2(&(int64_t){-1}, sizeof *line);
        g_hash_table_insert(cache->true_lines, (gpointer)frame, line);
    }
    return line;
}

static void try_path(SourceFile *file, const char *path)
{
    if (rk_file_hangs(path)) {
        file->was_hung = true;
        return;
    }
    g_autofree char *real = rk_path_is_rooted(path) ? rk_path_resolve(path) : g_strdup(path);
    struct stat status;
    if (real && stat(real, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        status.st_size <= MAX_FILE_BYTES) {
        file->modified_us = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
        g_file_get_contents(real, &file->text, NULL, NULL);
    }
}

// A container may hide the folder in which the program was built.
static SourceFile *source_file_read(const char *path)
{
    SourceFile *file = g_new0(SourceFile, 1);
    file->lines = g_hash_table_new(NULL, NULL);
    try_path(file, path);
    if (!file->text && !file->was_hung && rk_path_is_rooted(path)) {
        try_path(file, rk_path_inside(path));
    }
    return file;
}

// Returns the length of the Fortran @line up to the "&" that continues it, or 0 if it has none.
static size_t find_continuation(const char *line)
{
    size_t length = strcspn(line, "!\r\n");
    while (length > 0 && g_ascii_isspace(line[length - 1])) {
        length--;
    }
    return length > 0 && line[length - 1] == '&' ? length - 1 : 0;
}

// gfortran gives a continued statement its last line, which alone says little. So in Fortran the
// lines that lead up to it come first.
static const char *find_line(const char *text, uint32_t number, bool is_fortran)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (uint32_t at = 1; text && at < number; at++) {
        text += strspn(text, is_fortran && line->len ? " \t&" : " \t");
        size_t length = is_fortran ? find_continuation(text) : 0;
        g_string_append_len(length ? line : g_string_truncate(line, 0), text, (gssize)length);
        if (length) {
            g_string_append_c(g_string_truncate(line, strlen(g_strchomp(line->str))), ' ');
        }
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    if (!text) {
        return NULL;
    }
    text += strspn(text, line->len ? " \t&" : " \t");
    g_string_append_len(line, text, (gssize)MIN(strcspn(text, "\r\n"), MAX_LINE_BYTES));
    g_string_truncate(line, MAX_LINE_BYTES);
    return *g_strchomp(g_strdelimit(line->str, "\t", ' ')) ? rk_text_intern(line->str) : NULL;
}

// Ranks in different containers may have different files under one name.
static const char *add_root(RkSourceCache *cache, const char *path, pid_t tid)
{
    const char *root = tid ? g_hash_table_lookup(cache->containers, GINT_TO_POINTER(tid)) : "";
    if (!root) {
        root = rk_proc_has_other_root(tid) ? rk_text_intern_printf("/proc/%d/root", tid) : "";
        g_hash_table_insert(cache->containers, GINT_TO_POINTER(tid), (gpointer)root);
    }
    return *root ? rk_text_intern_printf("%s%s", root, path) : path;
}

static SourceFile *find_file(RkSourceCache *cache, const char *path, pid_t tid)
{
    path = add_root(cache, path, tid);
    SourceFile *file = g_hash_table_lookup(cache->files, path);
    if (!file || (file->was_hung && !file->text)) {
        file = source_file_read(path);
        g_hash_table_insert(cache->files, (gpointer)path, file);
    }
    return file;
}

const char *rk_source_cache_read(RkSourceCache *cache, const char *path, pid_t tid)
{
    return path && g_path_is_absolute(path) ? find_file(cache, path, tid)->text : NULL;
}

bool rk_source_cache_fill(RkSourceCache *cache, RkFrame *frame, pid_t tid, int64_t built_us)
{
    if (!frame->file || !g_path_is_absolute(frame->file)) {
        return true;
    }
    SourceFile *file = find_file(cache, frame->file, tid);
    if (built_us && file->modified_us > built_us + RK_COPY_SLACK_US) {
        return false;
    }
    gpointer key = GUINT_TO_POINTER(frame->line), text;
    if (!g_hash_table_lookup_extended(file->lines, key, NULL, &text)) {
        bool is_fortran = g_regex_match_simple("(?i)\\.f\\d+$", frame->file, G_REGEX_RAW, 0);
        text = (gpointer)find_line(file->text, frame->line, is_fortran);
        g_hash_table_insert(file->lines, key, text);
    }
    frame->source = text;
    return true;
}
