#include "node/symbols/image.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_MEMORY_IMAGE_BYTES = 1 << 30,
};

// A file's first page, which is in memory and in every core file.
typedef union {
    Elf64_Ehdr header;
    char bytes[RK_PAGE_BYTES];
} FirstPage;

static void drop_sections(Elf64_Ehdr *header)
{
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
}

static Elf *open_first_page(const RkSnapshot *snapshot, const RkMapping *header, FirstPage *page)
{
    if (rk_memory_read_constant(snapshot->memory, header->start, page, sizeof *page) <
            sizeof *page ||
        memcmp(page->bytes, ELFMAG, SELFMAG) != 0 || page->bytes[EI_CLASS] != ELFCLASS64) {
        return NULL;
    }
    drop_sections(&page->header);
    elf_version(EV_CURRENT);
    return elf_memory(page->bytes, sizeof *page);
}

static char *format_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t length = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    if (length <= 0) {
        return NULL;
    }
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < length; i++) {
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    }
    return g_string_free(hex, false);
}

char *rk_image_read_build_id(const RkSnapshot *snapshot, const RkMapping *header)
{
    FirstPage page;
    g_autoptr(Elf) loaded = open_first_page(snapshot, header, &page);
    return format_build_id(loaded);
}

// Without a build id, the sizes of the segments are the best sign that a file is the same build.
static bool is_same_build(Elf *loaded, Elf *file)
{
    g_autofree char *wanted = format_build_id(loaded), *found = format_build_id(file);
    if (wanted) {
        return g_strcmp0(wanted, found) == 0;
    }
    GElf_Phdr a, b;
    for (int i = 0; loaded && gelf_getphdr(loaded, i, &a); i++) {
        if (!gelf_getphdr(file, i, &b) || memcmp(&a, &b, sizeof a) != 0) {
            return false;
        }
    }
    return true;
}

static void add_kept_files(const char *core_folder, const char *path, GPtrArray *paths)
{
    g_autofree char *all = g_build_filename(core_folder, RK_KEPT_FOLDER, NULL);
    g_autoptr(GDir) folders = g_dir_open(all, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));) {
        g_ptr_array_add(paths, g_build_filename(all, name, RK_KEPT_BY_PATH, path, NULL));
    }
}

static GPtrArray *list_candidates(const RkSnapshot *snapshot, const RkMapping *header,
                                  const GPtrArray *extra_paths)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    pid_t tid = snapshot->live_tid;
    if (tid && g_strcmp0(header->path, snapshot->executable) == 0) {
        g_ptr_array_add(paths, g_strdup_printf("/proc/%d/exe", tid));
    }
    if (tid && !header->deleted) {
        g_ptr_array_add(paths, g_strdup_printf("/proc/%d/root%s", tid, header->path));
    }
    if (tid) { // Only a privileged reader may follow these.
        g_ptr_array_add(paths, g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                               header->start, header->end));
    }
    g_ptr_array_add(paths, g_strdup(header->path));
    if (snapshot->core_path) {
        g_autofree char *folder = g_path_get_dirname(snapshot->core_path);
        g_ptr_array_add(paths, g_build_filename(folder, rk_text_basename(header->path), NULL));
        add_kept_files(folder, header->path, paths);
    }
    RK_FOREACH (const char, path, extra_paths) {
        g_ptr_array_add(paths, g_strdup(path));
    }
    return paths;
}

static bool try_file(const char *path, Elf *loaded, RkImage *image)
{
    // Opening a device or a pipe could block, or do something.
    if (rk_file_hangs(path) || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        return false;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(Elf) elf = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL) : NULL;
    if (!elf || elf_kind(elf) != ELF_K_ELF || !is_same_build(loaded, elf)) {
        rk_close(&fd);
        return false;
    }
    image->elf = g_steal_pointer(&elf);
    image->fd = fd;
    return true;
}

int rk_image_open_if_same(const RkSnapshot *snapshot, const RkMapping *header, const char *path)
{
    FirstPage page;
    g_autoptr(Elf) loaded = open_first_page(snapshot, header, &page);
    RkImage image = {.fd = -1};
    if (loaded && try_file(path, loaded, &image)) {
        elf_end(image.elf);
    }
    return image.fd;
}

// A page that cannot be read is passed over.
static void read_segment(RkMemory *memory, uint64_t address, char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += RK_PAGE_BYTES - (address + done) % RK_PAGE_BYTES) {
        done += rk_memory_read_constant(memory, address + done, bytes + done, size - done);
    }
}

// Puts the loaded segments back at their offsets. That gives unwind tables and exported names.
static void rebuild_from_memory(const RkSnapshot *snapshot, const RkMapping *header, Elf *loaded,
                                RkImage *image)
{
    uint64_t size = 0, first_address = UINT64_MAX;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(loaded, i, &segment); i++) {
        if (segment.p_type == PT_LOAD) {
            size = MAX(size, MIN(segment.p_offset, UINT32_MAX) + MIN(segment.p_filesz, UINT32_MAX));
            first_address = MIN(first_address, segment.p_vaddr - segment.p_offset);
        }
    }
    if (size < sizeof(Elf64_Ehdr) || size > MAX_MEMORY_IMAGE_BYTES ||
        !(image->bytes = g_try_malloc0(size))) {
        return;
    }
    for (int i = 0; gelf_getphdr(loaded, i, &segment); i++) {
        if (segment.p_type == PT_LOAD) {
            read_segment(snapshot->memory, header->start + segment.p_vaddr - first_address,
                         (char *)image->bytes + segment.p_offset, segment.p_filesz);
        }
    }
    drop_sections(image->bytes);
    image->elf = elf_memory(image->bytes, size);
}

static const char *describe_loss(const RkSnapshot *snapshot, const RkMapping *header)
{
    bool exists = rk_path_test(header->path, G_FILE_TEST_EXISTS);
    if (snapshot->core_path) {
        return rk_text_intern_printf(
            "%s %s, so its frames are unnamed; put the right build beside the core, or name it "
            "with --program",
            header->path, exists ? "does not match the build that the core is from" : "is missing");
    }
    return rk_text_intern_printf("%s %s, so only the names that it exports are known", header->path,
                                 !header->deleted ? "cannot be opened"
                                 : exists         ? "was replaced after it was loaded"
                                                  : "was deleted after it was loaded");
}

static bool has_inode(const char *path, uint64_t inode)
{
    struct stat file;
    return !rk_path_hangs(path) && stat(path, &file) == 0 && file.st_ino == inode;
}

// Without the file's first page there is nothing to compare. A live process has then ended or
// unloaded the file since the pause, and the inode identifies the file. For a core file, only the
// recorded path is trusted.
static bool needs_no_comparison(const RkSnapshot *snapshot, const RkMapping *header,
                                const char *path)
{
    return snapshot->live_tid ? has_inode(path, header->inode) : g_str_equal(path, header->path);
}

static char *choose_path(const RkSnapshot *snapshot, const RkMapping *header, const char *opened)
{
    if (!g_str_has_prefix(opened, "/proc/")) {
        return g_canonicalize_filename(opened, NULL);
    }
    // Debug files are sought later, and a path through /proc ends with the process.
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", snapshot->live_tid, header->path);
    g_autofree char *their_folder = g_path_get_dirname(inside);
    g_autofree char *our_folder = g_path_get_dirname(header->path);
    struct stat theirs, ours;
    bool is_shared = !rk_path_hangs(our_folder) && stat(their_folder, &theirs) == 0 &&
                     stat(our_folder, &ours) == 0 && theirs.st_dev == ours.st_dev &&
                     theirs.st_ino == ours.st_ino;
    return is_shared ? g_strdup(header->path) : g_steal_pointer(&inside);
}

static bool file_hangs(const RkSnapshot *snapshot, const RkMapping *header)
{
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", snapshot->live_tid, header->path);
    return g_path_is_absolute(header->path) &&
           rk_file_hangs(snapshot->live_tid ? inside : header->path);
}

RkImage rk_image_open(const RkSnapshot *snapshot, const RkMapping *header,
                      const GPtrArray *extra_paths)
{
    RkImage image = {.fd = -1};
    FirstPage page;
    g_autoptr(Elf) loaded = open_first_page(snapshot, header, &page);
    // All ways to a live process's file lead to the same file system. A core's may have a copy.
    bool hangs = file_hangs(snapshot, header);
    if (g_path_is_absolute(header->path) && !(hangs && snapshot->live_tid)) {
        elf_version(EV_CURRENT);
        g_autoptr(GPtrArray) paths = list_candidates(snapshot, header, extra_paths);
        RK_FOREACH (const char, path, paths) {
            if ((loaded || needs_no_comparison(snapshot, header, path)) &&
                try_file(path, loaded, &image)) {
                image.path = choose_path(snapshot, header, path);
                image.problem = loaded || snapshot->live_tid
                                    ? NULL
                                    : rk_text_intern_printf("the core does not show whether %s "
                                                            "is the build that ran",
                                                            path);
                return image;
            }
        }
        // Otherwise it is generated code, or the process has gone.
        image.problem = loaded || !snapshot->live_tid ? describe_loss(snapshot, header) : NULL;
    }
    if (hangs) {
        image.was_hung = true;
        image.problem = rk_text_intern_printf("%s is on a file system that does not answer, so its "
                                              "frames may be unnamed or missing",
                                              header->path);
    }
    if (loaded) {
        rebuild_from_memory(snapshot, header, loaded, &image);
    }
    return image;
}
