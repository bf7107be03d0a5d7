#include "front_end/dumps/dump_files.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/dumps/flight_dump.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEAD_BYTES = 16384,
    MAX_DEPTH = 2,   // Of folders within the given one.
    MAX_NUMBERS = 8, // Of those in a path, the last so many may be the rank.
};

#define DIGITS "0123456789"

typedef enum {
    HEAD_OTHER,
    HEAD_PICKLE, // Not one that looks like a dump.
    HEAD_PICKLED_DUMP,
    HEAD_JSON_DUMP,
} Head;

static bool has_key(const char *head, size_t size, const char *key, bool is_json)
{
    g_autofree char *text = g_strdup_printf(is_json ? "\"%s\"" : "%s", key);
    return memmem(head, size, text, strlen(text));
}

static Head read_head(const char *path)
{
    rk_autofd int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR)
                           ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                           : -1;
    char head[HEAD_BYTES + 1] = "";
    ssize_t size = fd < 0 ? -1 : read(fd, head, HEAD_BYTES);
    char first = head[strspn(head, " \t\r\n")];
    bool is_json = first == '{' || first == '[';
    bool is_binary = head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
    if (size <= 0 || !(is_json || is_binary || strchr("(}]", head[0]))) {
        return HEAD_OTHER;
    }
    static const char *const keys[] = {"pg_config", "pg_status", "profiling_name",
                                       "comm_lib_version", "nccl_comm_state"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        // A trace of PyTorch's profiler has "pg_config" too.
        if (has_key(head, size, keys[i], is_json) &&
            !has_key(head, size, "distributedInfo", is_json)) {
            return is_json ? HEAD_JSON_DUMP : HEAD_PICKLED_DUMP;
        }
    }
    return is_binary ? HEAD_PICKLE : HEAD_OTHER;
}

bool rk_dump_file_is_likely(const char *path)
{
    return read_head(path) != HEAD_OTHER;
}

// Returns the name of @path with one 0 for each number.
static char *pattern_of(const char *path)
{
    GString *pattern = g_string_new(NULL);
    for (const char *at = rk_text_basename(path); *at; at += MAX(strspn(at, DIGITS), 1)) {
        g_string_append_c(pattern, g_ascii_isdigit(*at) ? '0' : *at);
    }
    return g_string_free(pattern, false);
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_DEPTH.
static void list_files(const char *folder, int depth, GPtrArray *paths)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (name[0] == '.') {
            continue;
        }
        g_autofree char *path = g_build_filename(folder, name, NULL);
        bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
        if (is_folder && depth > 0) {
            list_files(path, depth - 1, paths);
        } else if (!is_folder && depth == 0) {
            g_ptr_array_add(paths, g_steal_pointer(&path));
        }
    }
}

// The first names are PyTorch's own, by TORCH_FR_DUMP_TEMP_FILE, and those of NVIDIA's launcher.
static void keep_dumps(const GPtrArray *paths, GPtrArray *dumps)
{
    g_autoptr(GHashTable) patterns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(patterns, g_strdup("nccl_trace_rank_0"));
    g_hash_table_add(patterns, g_strdup("comm_lib_trace_rank_0"));
    g_hash_table_add(patterns, g_strdup("_dump_0"));
    RK_FOREACH (const char, path, paths) {
        g_autofree char *pattern = pattern_of(path);
        if (!g_hash_table_contains(patterns, pattern) && strpbrk(path, DIGITS) &&
            read_head(path) >= HEAD_PICKLED_DUMP) {
            g_hash_table_add(patterns, g_steal_pointer(&pattern));
        }
    }
    RK_FOREACH (const char, path, paths) {
        g_autofree char *pattern = pattern_of(path);
        if (g_hash_table_contains(patterns, pattern)) {
            g_ptr_array_add(dumps, g_strdup(path));
        }
    }
}

// Drops files without a number in their name, such as a merged copy, if others have one.
static void prefer_numbered(GPtrArray *dumps)
{
    bool has_numbered = false;
    RK_FOREACH (const char, path, dumps) {
        has_numbered |= strpbrk(rk_text_basename(path), DIGITS) != NULL;
    }
    for (guint i = dumps->len; has_numbered && i-- > 0;) {
        if (!strpbrk(rk_text_basename(dumps->pdata[i]), DIGITS)) {
            g_ptr_array_remove_index(dumps, i);
        }
    }
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *rk_dump_files_find(const char *folder)
{
    GPtrArray *dumps = g_ptr_array_new_with_free_func(g_free);
    for (int depth = 0; depth <= MAX_DEPTH && !dumps->len; depth++) {
        g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
        list_files(folder, depth, paths);
        keep_dumps(paths, dumps);
    }
    prefer_numbered(dumps);
    g_ptr_array_sort(dumps, compare_paths);
    return dumps;
}

// Returns the number in @path that has @n_later others after it, or RK_NO_RANK. A rank is in the
// file's name, or if that has no number, in the name of its folder.
static uint32_t find_number(const char *path, size_t n_later, bool *follows_rank)
{
    const char *start = rk_text_basename(path);
    if (!strpbrk(start, DIGITS) && start > path) {
        const char *slash = memrchr(path, '/', start - 1 - path);
        start = slash ? slash + 1 : path;
    }
    for (const char *at = start + strlen(start); at-- > start;) {
        if (g_ascii_isdigit(*at) && (at == start || !g_ascii_isdigit(at[-1])) && n_later-- == 0) {
            const char *word_end = at - (at > start && strchr("_-.=", at[-1]));
            *follows_rank = word_end - start >= 4 && !g_ascii_strncasecmp(word_end - 4, "rank", 4);
            unsigned long number = strtoul(at, NULL, 10);
            return number < RK_MAX_DUMPED_RANKS ? number : RK_NO_RANK;
        }
    }
    return RK_NO_RANK;
}

typedef struct {
    GPtrArray *by_rank;   // NULL if a file lacks the number.
    const char *twins[2]; // Two files that have the same.
    bool follows_rank;    // In all names the number follows that word.
} Numbering;

static Numbering number_files(const GPtrArray *paths, size_t n_later)
{
    g_autoptr(GPtrArray) by_rank = g_ptr_array_new();
    Numbering numbering = {.follows_rank = true};
    RK_FOREACH (char, path, paths) {
        bool follows_rank = false;
        uint32_t rank = find_number(path, n_later, &follows_rank);
        if (rank == RK_NO_RANK) {
            return (Numbering){.twins = {path}};
        }
        numbering.follows_rank &= follows_rank;
        g_ptr_array_set_size(by_rank, (gint)MAX(by_rank->len, rank + 1));
        const char *other = by_rank->pdata[rank];
        bool is_json = other && read_head(path) == HEAD_JSON_DUMP;
        if (other && !numbering.twins[0] && strcmp(other, path) != 0 &&
            is_json == (read_head(other) == HEAD_JSON_DUMP)) {
            numbering.twins[0] = other;
            numbering.twins[1] = path;
        }
        by_rank->pdata[rank] = is_json ? by_rank->pdata[rank] : path;
    }
    numbering.by_rank = g_steal_pointer(&by_rank);
    return numbering;
}

// A name may also have a host's number, a time or a pid. Ranks differ, and begin with 0.
static bool is_better(const Numbering *a, const Numbering *b)
{
    return !a->by_rank || !b->by_rank           ? a->by_rank != NULL
           : a->follows_rank != b->follows_rank ? a->follows_rank
           : !a->twins[0] != !b->twins[0]       ? !a->twins[0]
                                                : a->by_rank->len < b->by_rank->len;
}

GPtrArray *rk_dump_files_by_rank(const GPtrArray *paths, GError **error)
{
    Numbering best = number_files(paths, 0);
    for (size_t n_later = 1; n_later < MAX_NUMBERS; n_later++) {
        Numbering other = number_files(paths, n_later);
        bool wins = is_better(&other, &best);
        g_autoptr(GPtrArray) loser G_GNUC_UNUSED = wins ? best.by_rank : other.by_rank;
        best = wins ? other : best;
    }
    g_autoptr(GPtrArray) by_rank = best.by_rank;
    if (!by_rank) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "the name of %s does not tell whose dump it is; end it with the rank, as in "
                    "nccl_trace_rank_3",
                    best.twins[0]);
        return NULL;
    }
    if (best.twins[0]) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "%s and %s are dumps of the same rank; name the files of one set, as in "
                    "`rankle show FOLDER/nccl_trace_rank_*`",
                    best.twins[0], best.twins[1]);
        return NULL;
    }
    return g_steal_pointer(&by_rank);
}
