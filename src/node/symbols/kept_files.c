#include "node/symbols/kept_files.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/target/core_file.h"
#include "node/target/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define MAX_TOTAL_BYTES (INT64_C(2) << 30)

enum {
    STEP_BYTES = 16 << 20,
    DIGEST_LENGTH = 16,
    MAX_OPEN_FOLDERS = 16,
};

typedef struct {
    const char *folder;
    int64_t room_bytes;
    void (*progress)(void *data);
    void *data;
} Copying;

// Returns the RkMappings at which the files with code begin.
static GPtrArray *list_headers(const RkSnapshot *snapshot)
{
    GPtrArray *headers = g_ptr_array_new();
    RK_FOREACH_VALUE (const RkMapping, mapping, snapshot->maps->mappings) {
        const RkMapping *header =
            mapping->executable && mapping->path && g_path_is_absolute(mapping->path)
                ? rk_maps_find_header(snapshot->maps, mapping)
                : NULL;
        if (header && !g_ptr_array_find(headers, header, NULL)) {
            g_ptr_array_add(headers, (gpointer)header);
        }
    }
    return headers;
}

static int compare_lines(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(*(char *const *)a, *(char *const *)b);
}

static char *name_folder(const RkSnapshot *snapshot)
{
    g_autoptr(GPtrArray) headers = list_headers(snapshot);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    RK_FOREACH (const RkMapping, header, headers) {
        g_autofree char *id = rk_image_read_build_id(snapshot, header);
        g_ptr_array_add(lines, g_strconcat(header->path, " ", id, NULL));
    }
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    g_autofree char *text = g_strjoinv("\n", (char **)lines->pdata);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    g_autofree char *above = g_path_get_dirname(snapshot->core_path);
    g_autofree char *name =
        g_strdup_printf("%s/" RK_KEPT_FOLDER "/%.*s", above, DIGEST_LENGTH, digest);
    return g_canonicalize_filename(name, NULL);
}

static bool make_folder_for(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return g_mkdir_with_parents(folder, S_IRWXU) == 0;
}

static bool copy_file(int from, const char *path, Copying *copying)
{
    struct stat file;
    rk_autofd int to =
        fstat(from, &file) == 0 && file.st_size <= copying->room_bytes && make_folder_for(path)
            ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)
            : -1;
    off_t done = 0;
    while (to >= 0 && done < file.st_size && sendfile(to, from, &done, STEP_BYTES) > 0) {
        copying->progress(copying->data);
    }
    if (to >= 0 && done < file.st_size) {
        unlink(path);
    }
    copying->room_bytes -= done;
    return to >= 0 && done >= file.st_size &&
           futimens(to, (struct timespec[]){file.st_atim, file.st_mtim}) == 0;
}

static const char *read_soname(Elf *elf)
{
    Elf_Scn *section = elf ? rk_elf_find_section(elf, ".dynamic") : NULL;
    GElf_Shdr header;
    GElf_Dyn entry;
    for (int i = 0;
         gelf_getshdr(section, &header) && gelf_getdyn(elf_getdata(section, NULL), i, &entry);
         i++) {
        if (entry.d_tag == DT_SONAME) {
            return elf_strptr(elf, header.sh_link, entry.d_un.d_val);
        }
    }
    return NULL;
}

// gdb knows a library by the link through which it was loaded, which as a rule is its soname.
static void link_names(const char *folder, int file, const char *path, const char *target)
{
    g_autoptr(Elf) elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    for (const char **name = (const char *[]){path, read_soname(elf), NULL}; *name; name++) {
        g_autofree char *link =
            g_build_filename(folder, RK_KEPT_BY_NAME, rk_text_basename(*name), NULL);
        if (!make_folder_for(link) || symlink(target, link) != 0) {
            g_debug("%s is not made: %s", link, g_strerror(errno));
        }
    }
}

// Returns whether it has made a copy.
static bool keep_file(const RkSnapshot *snapshot, const RkMapping *header, pid_t pid,
                      Copying *copying)
{
    rk_autofd int ours = rk_image_open_if_same(snapshot, header, header->path);
    if (ours >= 0) {
        link_names(copying->folder, ours, header->path, header->path);
        return false;
    }
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, header->path),
                    *target = g_strconcat("../" RK_KEPT_BY_PATH, header->path, NULL),
                    *copy = g_build_filename(copying->folder, RK_KEPT_BY_PATH, header->path, NULL);
    rk_autofd int theirs = rk_image_open_if_same(snapshot, header, inside);
    if (theirs < 0 || !copy_file(theirs, copy, copying)) {
        return false;
    }
    link_names(copying->folder, theirs, header->path, target);
    return true;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

void rk_kept_files_save(const char *core, pid_t pid, void (*progress)(void *data), void *data)
{
    g_autoptr(RkCore) written = rk_proc_has_other_root(pid) ? rk_core_open(core, NULL) : NULL;
    g_autofree char *folder = written ? name_folder(written->snapshot) : NULL;
    g_autofree char *draft = folder ? g_strconcat(folder, ".XXXXXX", NULL) : NULL;
    if (!folder || access(folder, F_OK) == 0 || !make_folder_for(draft) || !g_mkdtemp(draft)) {
        return;
    }
    Copying copying = {draft, MAX_TOTAL_BYTES, progress, data};
    bool has_copy = false;
    g_autoptr(GPtrArray) headers = list_headers(written->snapshot);
    RK_FOREACH (const RkMapping, header, headers) {
        has_copy |= keep_file(written->snapshot, header, pid, &copying);
    }
    if (!has_copy || rename(draft, folder) != 0) {
        g_autofree char *above = g_path_get_dirname(draft);
        nftw(draft, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
        rmdir(above);
    }
}

char *rk_kept_files_find(const char *core)
{
    g_autofree char *above = g_path_get_dirname(core),
                    *all = g_build_filename(above, RK_KEPT_FOLDER, NULL);
    g_autoptr(RkCore) opened = access(all, F_OK) == 0 ? rk_core_open(core, NULL) : NULL;
    g_autofree char *folder = opened ? name_folder(opened->snapshot) : NULL;
    return folder && access(folder, F_OK) == 0 ? g_steal_pointer(&folder) : NULL;
}
