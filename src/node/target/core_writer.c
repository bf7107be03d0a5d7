#include "node/target/core_writer.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "node/target/tracer.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
    CHUNK_BYTES = 1 << 20,
};

typedef struct {
    const RkCoreSource *source;
    pid_t tid;        // Any live thread.
    GArray *segments; // Elf64_Phdr, the notes' first.
    GByteArray *notes;
    RkMaps *maps;
} Writer;

static void add_note(Writer *writer, uint32_t type, const void *body, size_t size)
{
    static const uint8_t name[8] = "CORE", padding[4] = {0};
    Elf64_Nhdr header = {sizeof "CORE", size, type};
    g_byte_array_append(writer->notes, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(writer->notes, name, sizeof name);
    g_byte_array_append(writer->notes, body, size);
    g_byte_array_append(writer->notes, padding, -size % sizeof padding);
}

static void add_thread(Writer *writer, pid_t tid, const siginfo_t *signal)
{
    struct user_regs_struct general;
    if (!rk_thread_read_registers(tid, &general)) {
        return;
    }
    elf_fpregset_t floating;
    struct elf_prstatus status = {
        .pr_pid = tid,
        .pr_fpvalid = ptrace(PTRACE_GETREGSET, tid, NT_PRFPREG,
                             &(struct iovec){&floating, sizeof floating}) == 0,
    };
    status.pr_info.si_signo = status.pr_cursig = (short)(signal ? signal->si_signo : 0);
    memcpy(&status.pr_reg, &general, sizeof general);
    add_note(writer, NT_PRSTATUS, &status, sizeof status);
    if (signal) {
        add_note(writer, NT_SIGINFO, signal, sizeof *signal);
    }
    if (status.pr_fpvalid) {
        add_note(writer, NT_PRFPREG, &floating, sizeof floating);
    }
}

static void add_process(Writer *writer)
{
    struct elf_prpsinfo info = {.pr_pid = writer->source->pid, .pr_uid = geteuid()};
    g_autofree char *name = rk_proc_read_line(writer->source->pid, "comm");
    g_autofree char *command = rk_proc_command_line(writer->tid);
    g_strlcpy(info.pr_fname, name ? name : "", sizeof info.pr_fname);
    g_strlcpy(info.pr_psargs, command ? command : "", sizeof info.pr_psargs);
    add_note(writer, NT_PRPSINFO, &info, sizeof info);

    size_t size = 0;
    g_autofree char *vector = rk_proc_read(writer->tid, "auxv", &size);
    add_note(writer, NT_AUXV, vector, size);
}

static void add_files(Writer *writer)
{
    uint64_t head[] = {0, RK_PAGE_BYTES};
    g_autoptr(GString) body = g_string_new_len((const char *)head, sizeof head);
    g_autoptr(GString) names = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkMapping, mapping, writer->maps->mappings) {
        if (mapping->inode && mapping->path) {
            uint64_t entry[] = {mapping->start, mapping->end, mapping->offset / RK_PAGE_BYTES};
            g_string_append_len(body, (const char *)entry, sizeof entry);
            g_string_append_len(names, mapping->path, (gssize)strlen(mapping->path) + 1);
            head[0]++;
        }
    }
    g_string_overwrite_len(body, 0, (const char *)head, sizeof head);
    g_string_append_len(body, names->str, (gssize)names->len);
    add_note(writer, NT_FILE, body->str, body->len);
}

// What /proc/PID/smaps adds to a mapping.
typedef struct {
    uint64_t start;
    uint64_t resident_kb, private_kb;
} Usage;

// As the kernel's default coredump_filter has it. @flags are those after "VmFlags:".
static uint64_t count_dumped_bytes(const RkMapping *mapping, const Usage *usage, const char *flags)
{
    uint64_t whole = mapping->end - mapping->start;
    // Reading a device's memory can block, or have side effects.
    if (!strstr(flags, " rd") || strstr(flags, " dd") || strstr(flags, " io") ||
        strstr(flags, " pf")) {
        return 0;
    }
    bool is_lost_otherwise = !mapping->inode || mapping->deleted;
    if (usage->private_kb || (is_lost_otherwise && usage->resident_kb) ||
        g_strcmp0(mapping->path, "[vdso]") == 0) {
        return whole;
    }
    // A file's first page has its build id.
    return mapping->inode && mapping->offset == 0 && !strstr(flags, " sh") ? RK_PAGE_BYTES : 0;
}

static void add_segment(Writer *writer, const Usage *usage, const char *flags)
{
    const RkMapping *mapping = rk_maps_find(writer->maps, usage->start);
    if (mapping) {
        Elf64_Phdr segment = {
            .p_type = PT_LOAD,
            .p_flags = (strstr(flags, " rd") ? PF_R : 0) | (strstr(flags, " wr") ? PF_W : 0) |
                       (mapping->executable ? PF_X : 0),
            .p_vaddr = mapping->start,
            .p_filesz = count_dumped_bytes(mapping, usage, flags),
            .p_memsz = mapping->end - mapping->start,
            .p_align = RK_PAGE_BYTES,
        };
        g_array_append_val(writer->segments, segment);
    }
}

static void add_segments(Writer *writer)
{
    g_autofree char *text = rk_proc_read(writer->tid, "smaps", NULL);
    Usage usage = {0};
    for (char *rest = text; rest;) {
        const char *line = strsep(&rest, "\n"), *value = strchr(line, ':');
        if (!g_ascii_isupper(line[0]) || !value) {
            usage = (Usage){.start = strtoull(line, NULL, 16)};
        } else if (g_str_has_prefix(line, "VmFlags:")) {
            add_segment(writer, &usage, value);
        } else if (g_str_has_prefix(line, "Rss:") || g_str_has_prefix(line, "Shared_Hugetlb:")) {
            usage.resident_kb += strtoull(value + 1, NULL, 10);
        } else if (g_str_has_prefix(line, "Anonymous:") || g_str_has_prefix(line, "Swap:") ||
                   g_str_has_prefix(line, "Private_Hugetlb:")) {
            usage.private_kb += strtoull(value + 1, NULL, 10);
        }
    }
}

// Gives each segment its offset, and returns the size of the file.
static uint64_t lay_out(Writer *writer)
{
    g_array_index(writer->segments, Elf64_Phdr, 0) =
        (Elf64_Phdr){.p_type = PT_NOTE, .p_filesz = writer->notes->len, .p_align = 4};
    uint64_t offset = sizeof(Elf64_Ehdr) + writer->segments->len * sizeof(Elf64_Phdr);
    RK_FOREACH_VALUE (Elf64_Phdr, segment, writer->segments) {
        segment->p_offset = offset;
        offset += segment->p_filesz;
        offset += -offset % RK_PAGE_BYTES;
    }
    return offset;
}

static bool write_at(FILE *file, uint64_t offset, const void *bytes, size_t size)
{
    return (ftello(file) == (off_t)offset || fseeko(file, (off_t)offset, SEEK_SET) == 0) &&
           fwrite(bytes, 1, size, file) == size;
}

static bool write_memory(const Writer *writer, FILE *file, RkMemory *memory,
                         const Elf64_Phdr *segment)
{
    static const char zeros[RK_PAGE_BYTES];
    g_autofree char *chunk = g_malloc(MIN(CHUNK_BYTES, segment->p_filesz));
    for (uint64_t done = 0, got; done < segment->p_filesz; done += got ? got : RK_PAGE_BYTES) {
        got = rk_memory_read_constant(memory, segment->p_vaddr + done, chunk,
                                      MIN(CHUNK_BYTES, segment->p_filesz - done));
        for (size_t page = 0; page < got; page += RK_PAGE_BYTES) {
            if (memcmp(chunk + page, zeros, RK_PAGE_BYTES) != 0 &&
                !write_at(file, segment->p_offset + done + page, chunk + page, RK_PAGE_BYTES)) {
                return false;
            }
        }
        writer->source->progress(writer->source->data);
    }
    return true;
}

static bool write_contents(Writer *writer, FILE *file)
{
    uint64_t size = lay_out(writer);
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = rk_arch.elf_machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = writer->segments->len,
    };
    const Elf64_Phdr *segments = (const Elf64_Phdr *)writer->segments->data;
    g_autoptr(RkMemory) memory = rk_memory_new(writer->tid);
    bool ok = ftruncate(fileno(file), (off_t)size) == 0 &&
              write_at(file, 0, &header, sizeof header) &&
              write_at(file, sizeof header, segments, header.e_phnum * sizeof *segments) &&
              write_at(file, segments[0].p_offset, writer->notes->data, writer->notes->len);
    for (size_t i = 1; ok && i < writer->segments->len; i++) {
        ok = write_memory(writer, file, memory, &segments[i]);
    }
    // If the process was killed meanwhile, its memory has read as empty, and the core would be
    // wrong.
    struct user_regs_struct unused;
    return ok && rk_thread_read_registers(writer->tid, &unused);
}

static bool write_file(Writer *writer, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *partial = g_build_filename(folder, ".partial-XXXXXX", NULL);
    int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    g_autofree char *buffer = g_malloc(CHUNK_BYTES);
    bool ok =
        file && setvbuf(file, buffer, _IOFBF, CHUNK_BYTES) == 0 && write_contents(writer, file);
    ok = file && fclose(file) == 0 && ok && rename(partial, path) == 0;
    if (!ok) {
        rk_fail_errno(error, "cannot write %s", path);
        unlink(partial);
    }
    return ok;
}

bool rk_core_write(const RkCoreSource *source, const char *path, GError **error)
{
    if (source->tids->len == 0) {
        return rk_fail(error, RK_ERROR_TARGET, "process %d has ended or does not stop",
                       source->pid);
    }
    pid_t tid = source->first_tid ? source->first_tid : g_array_index(source->tids, pid_t, 0);
    g_autoptr(RkMaps) maps = rk_maps_read(tid);
    g_autoptr(GByteArray) notes = g_byte_array_new();
    g_autoptr(GArray) segments = g_array_set_size(g_array_new(false, true, sizeof(Elf64_Phdr)), 1);
    Writer writer = {source, tid, segments, notes, maps};
    add_process(&writer);
    add_thread(&writer, tid, source->signal);
    RK_FOREACH_VALUE (const pid_t, other, source->tids) {
        if (*other != tid) {
            add_thread(&writer, *other, NULL);
        }
    }
    add_files(&writer);
    add_segments(&writer);
    if (segments->len >= PN_XNUM) {
        return rk_fail(error, RK_ERROR_TARGET,
                       "process %d has %u mappings, too many for Rankle's cores; use gcore",
                       source->pid, segments->len - 1);
    }
    return write_file(&writer, path, error);
}
