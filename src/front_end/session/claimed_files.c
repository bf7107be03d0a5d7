#include "front_end/session/claimed_files.h"

#include "common/base/leftovers.h"
#include "common/base/scoped.h"
#include "common/rank_interface/file_claims.h"
#include "common/rank_interface/write_log.h"
#include "front_end/session/comparison_notes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CLAIMS_PREFIX ".rankle-compare-"

struct RkClaims {
    char *folder; // Of the claims.
    int64_t start;
};

typedef struct {
    const char *shared;        // The folder.
    bool is_left_over;         // The files may have been changed since, so they are not touched.
    char *kept_folder;         // Made when the first version has to go there.
    GPtrArray *kept, *unmoved; // Relative paths.
} Merge;

typedef struct {
    const char *relative;
    char *path, *copy;
    bool is_runs; // Then the copy is that of $against.
    int64_t time;
} Claim;

static int64_t read_time(const char *path)
{
    struct stat file;
    return lstat(path, &file) == 0 ? rk_write_log_time(&file) : RK_CLAIM_NO_FILE;
}

static bool have_same_bytes(const char *path, const char *other_path)
{
    g_autoptr(GMappedFile) one = g_mapped_file_new(path, false, NULL),
                           other = g_mapped_file_new(other_path, false, NULL);
    size_t size = one ? g_mapped_file_get_length(one) : 0;
    return one && other && size == g_mapped_file_get_length(other) &&
           (!size ||
            memcmp(g_mapped_file_get_contents(one), g_mapped_file_get_contents(other), size) == 0);
}

static bool move(const char *from, const char *to)
{
    g_autofree char *parent = g_path_get_dirname(to);
    return g_mkdir_with_parents(parent, ACCESSPERMS) == 0 && rename(from, to) == 0;
}

// That of an earlier comparison stays as it is.
static char *make_kept_folder(const Merge *merge)
{
    const char *name = merge->is_left_over ? "rankle-killed" : "rankle-against";
    for (int n = 1;; n++) {
        g_autofree char *path = n == 1 ? g_build_filename(merge->shared, name, NULL)
                                       : g_strdup_printf("%s/%s-%d", merge->shared, name, n);
        if (mkdir(path, ACCESSPERMS) == 0) {
            return g_steal_pointer(&path);
        }
        if (errno != EEXIST) {
            return NULL;
        }
    }
}

static bool keep(Merge *merge, const char *version, const char *relative)
{
    if (!merge->kept_folder && !(merge->kept_folder = make_kept_folder(merge))) {
        return false;
    }
    g_autofree char *path = g_build_filename(merge->kept_folder, relative, NULL);
    bool ok = move(version, path);
    if (ok) {
        g_ptr_array_add(merge->kept, g_strdup(relative));
    }
    return ok;
}

// Returns false if the copy has data, and is still there.
static bool merge_file(Merge *merge, const Claim *claim)
{
    int64_t time = read_time(claim->path), copys_time = read_time(claim->copy);
    if (copys_time == claim->time) {
        unlink(claim->copy);
        return true;
    }
    if (copys_time == RK_CLAIM_NO_FILE) {
        // One run has removed the file, which the other has only read.
        if (time == claim->time && !merge->is_left_over) {
            unlink(claim->path);
        }
        return true;
    }
    if (!merge->is_left_over && (time == claim->time || time == RK_CLAIM_NO_FILE)) {
        return move(claim->copy, claim->path);
    }
    if (have_same_bytes(claim->path, claim->copy)) {
        unlink(claim->copy);
        return true;
    }
    return claim->is_runs || merge->is_left_over
               ? keep(merge, claim->copy, claim->relative)
               : keep(merge, claim->path, claim->relative) && move(claim->copy, claim->path);
}

static void merge_claim(Merge *merge, const char *link)
{
    g_autofree char *text = g_file_read_link(link, NULL);
    g_auto(GStrv) parts = g_strsplit(text ? text : "", " ", 3);
    if (g_strv_length(parts) < 3) {
        return;
    }
    g_autofree char *path = g_build_filename(merge->shared, parts[2], NULL),
                    *copy = g_strconcat(link, RK_CLAIM_COPY_SUFFIX, NULL);
    Claim claim = {parts[2], path, copy, *text == RK_CLAIM_RUN,
                   g_ascii_strtoll(parts[1], NULL, 10)};
    if ((*text != RK_CLAIM_RUN && *text != RK_CLAIM_AGAINST) || g_str_has_suffix(link, ".next")) {
        unlink(copy);
        unlink(link);
    } else if (merge_file(merge, &claim)) {
        unlink(link);
    } else {
        g_ptr_array_add(merge->unmoved, g_strdup(claim.relative));
    }
}

static int compare_paths(const void *one, const void *other)
{
    return strverscmp(*(char *const *)one, *(char *const *)other);
}

static void note(GPtrArray *notes, RkKeptFilesReason reason, GPtrArray *paths, const char *folder)
{
    if (paths->len > 0) {
        g_ptr_array_sort(paths, compare_paths);
        g_autofree char *clause = rk_comparison_describe_kept_files(reason, paths, folder);
        rk_notes_add(notes, "%s", clause);
    }
}

static void merge_all(const char *claims, bool is_left_over, GPtrArray *notes)
{
    g_autofree char *shared = g_path_get_dirname(claims);
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free),
                         unmoved = g_ptr_array_new_with_free_func(g_free);
    Merge merge = {shared, is_left_over, NULL, kept, unmoved};
    g_autoptr(GDir) listing = g_dir_open(claims, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *link = g_build_filename(claims, name, NULL);
        merge_claim(&merge, link);
    }
    rmdir(claims);
    note(notes, is_left_over ? RK_KEPT_FROM_KILLED : RK_KEPT_FOR_AGAINST, kept, merge.kept_folder);
    note(notes, RK_KEPT_UNMOVED, unmoved, claims);
    g_free(merge.kept_folder);
}

// Makes @folder if need be, and returns its path without symbolic links; or NULL.
static char *resolve(const char *folder)
{
    return !folder || g_mkdir_with_parents(folder, ACCESSPERMS) == 0
               ? realpath(folder ? folder : ".", NULL)
               : NULL;
}

RkClaims *rk_claims_begin(const char *folder, const char *other_folder, GPtrArray *notes)
{
    g_autofree char *shared = resolve(folder), *other = resolve(other_folder);
    if (!shared || g_strcmp0(shared, other) != 0) {
        return NULL;
    }
    g_autoptr(GPtrArray) old = rk_leftovers_list(shared, CLAIMS_PREFIX);
    RK_FOREACH (const char, path, old) {
        merge_all(path, true, notes);
    }
    g_autofree char *name = rk_leftover_make_template(CLAIMS_PREFIX, getpid()),
                    *path = g_build_filename(shared, name, NULL);
    if (!g_mkdtemp(path)) {
        return NULL;
    }
    // The time is that of the file system's clock, as the files' times are.
    RkClaims claims = {.start = read_time(path)};
    claims.folder = g_steal_pointer(&path);
    return g_memdup2(&claims, sizeof claims);
}

void rk_claims_announce(const RkClaims *claims, bool is_run, char ***variables)
{
    if (claims) {
        g_autofree char *value =
            g_strdup_printf("%c+%" PRId64 "+%s", is_run ? RK_CLAIM_RUN : RK_CLAIM_AGAINST,
                            claims->start, claims->folder);
        *variables = g_environ_setenv(*variables, RK_CLAIMS_VARIABLE, value, true);
    }
}

void rk_claims_end(RkClaims *claims, GPtrArray *notes)
{
    if (claims) {
        merge_all(claims->folder, false, notes);
        g_free(claims->folder);
        g_free(claims);
    }
}
