#include "node/target/core_file.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/shortage.h"
#include "common/base/text.h"
#include "node/target/elf_handle.h"

#include <fcntl.h>
#include <string.h>
#include <sys/procfs.h>

// The kernel allows a new program's strings three quarters of 8 MiB at most.
enum {
    MAX_ENVIRONMENT_BYTES = 6 << 20,
};

typedef struct {
    RkCore *core;
    GBytes *file;
    Elf *elf;
    GArray *loads;                                       // GElf_Phdr
    uint64_t expected_bytes;                             // How long the headers say the file is.
    uint64_t entry, vdso, random_bytes, executable_name; // From the auxiliary vector.
} Reader;

static bool read_header(const char *path, Elf64_Ehdr *header)
{
    rk_autofd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return read(fd, header, sizeof *header) == sizeof *header &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_type == ET_CORE;
}

bool rk_core_is_core_file(const char *path)
{
    Elf64_Ehdr header;
    return read_header(path, &header);
}

static void read_status(Reader *reader, const char *note, size_t size)
{
    struct elf_prstatus status;
    struct user_regs_struct kernel;
    if (size != sizeof status) {
        return;
    }
    memcpy(&status, note, sizeof status);
    memcpy(&kernel, &status.pr_reg, sizeof kernel);
    RkThread thread = {.tid = status.pr_pid, .registers = rk_registers_from_kernel(&kernel)};
    g_array_append_val(reader->core->snapshot->threads, thread);
}

// The note follows its thread's status.
static void read_vectors(Reader *reader, const char *note, size_t size)
{
    GArray *threads = reader->core->snapshot->threads;
    if (threads->len > 0) {
        RkThread *thread = &g_array_index(threads, RkThread, threads->len - 1);
        thread->registers_with_vectors = thread->registers;
        rk_vector_registers_from_kernel(&thread->vectors, note, size);
    }
}

static void read_process_info(Reader *reader, const char *note, size_t size)
{
    struct elf_prpsinfo info;
    if (size == sizeof info) {
        memcpy(&info, note, sizeof info);
        reader->core->snapshot->pid = info.pr_pid;
        // The kernel cuts the line to fit.
        bool is_cut = strnlen(info.pr_psargs, ELF_PRARGSZ) >= ELF_PRARGSZ - 1;
        g_snprintf(reader->core->command, sizeof reader->core->command, "%.*s%s", ELF_PRARGSZ - 1,
                   info.pr_psargs, is_cut ? "…" : "");
    }
}

static void read_signal(Reader *reader, const char *note, size_t size)
{
    if (size == sizeof(siginfo_t) && reader->core->snapshot->threads->len == 1) {
        memcpy(&reader->core->signal, note, size);
    }
}

static uint64_t word_at(const char *note, size_t index)
{
    uint64_t word;
    memcpy(&word, note + index * sizeof word, sizeof word);
    return word;
}

static void read_auxiliary_vector(Reader *reader, const char *note, size_t size)
{
    for (size_t i = 0; i + 1 < size / sizeof(uint64_t); i += 2) {
        uint64_t type = word_at(note, i), value = word_at(note, i + 1);
        reader->entry = type == AT_ENTRY ? value : reader->entry;
        reader->vdso = type == AT_SYSINFO_EHDR ? value : reader->vdso;
        reader->random_bytes = type == AT_RANDOM ? value : reader->random_bytes;
        reader->executable_name = type == AT_EXECFN ? value : reader->executable_name;
    }
}

// The note is a count, a page size, a start, end and page offset per file, and then their names.
static void read_files(Reader *reader, const char *note, size_t size)
{
    size_t words = size / sizeof(uint64_t);
    if (words < 2 || word_at(note, 0) > (words - 2) / 3) {
        return;
    }
    size_t count = word_at(note, 0), name = (2 + 3 * count) * sizeof(uint64_t);
    for (size_t i = 0; i < count && memchr(note + name, '\0', size - name); i++) {
        RkMapping mapping = {
            .start = word_at(note, 2 + 3 * i),
            .end = word_at(note, 3 + 3 * i),
            .offset = word_at(note, 4 + 3 * i) * word_at(note, 1),
            .path = note + name,
            .executable = true, // gcore leaves out the segments that would say.
        };
        rk_maps_add(reader->core->snapshot->maps, &mapping);
        name += strlen(mapping.path) + 1;
    }
}

static void read_notes(Reader *reader, uint64_t offset, size_t size)
{
    static const struct {
        uint32_t type;
        void (*read)(Reader *reader, const char *note, size_t size);
    } kinds[] = {
        {NT_PRSTATUS, read_status}, {NT_PRPSINFO, read_process_info},
        {NT_SIGINFO, read_signal},  {NT_AUXV, read_auxiliary_vector},
        {NT_FILE, read_files},      {NT_PRFPREG, read_vectors},
    };
    Elf_Data *data = elf_getdata_rawchunk(reader->elf, (int64_t)offset, size, ELF_T_NHDR);
    GElf_Nhdr header;
    for (size_t at = 0, name, body; data && (at = gelf_getnote(data, at, &header, &name, &body));) {
        const char *bytes = data->d_buf;
        bool is_core = header.n_namesz == sizeof "CORE" && memcmp(bytes + name, "CORE", 5) == 0;
        for (size_t i = 0; is_core && i < G_N_ELEMENTS(kinds); i++) {
            if (kinds[i].type == header.n_type) {
                kinds[i].read(reader, bytes + body, header.n_descsz);
            }
        }
    }
}

static void read_segments(Reader *reader)
{
    size_t count = 0, file_bytes = g_bytes_get_size(reader->file);
    elf_getphdrnum(reader->elf, &count);
    GElf_Phdr segment;
    for (size_t i = 0; i < count && gelf_getphdr(reader->elf, (int)i, &segment); i++) {
        size_t present = segment.p_offset < file_bytes
                             ? MIN(segment.p_filesz, file_bytes - segment.p_offset)
                             : 0;
        if (segment.p_filesz) {
            reader->expected_bytes =
                MAX(reader->expected_bytes, segment.p_offset + segment.p_filesz);
        }
        if (segment.p_type == PT_LOAD) {
            g_array_append_val(reader->loads, segment);
        }
        if (present && segment.p_type == PT_NOTE) {
            read_notes(reader, segment.p_offset, present);
        } else if (present && segment.p_type == PT_LOAD) {
            rk_memory_add(reader->core->snapshot->memory, segment.p_vaddr,
                          g_bytes_new_from_bytes(reader->file, segment.p_offset, present));
        }
    }
}

// Adds the mappings that have no file, and so are not in the NT_FILE note.
static void complete_maps(const Reader *reader)
{
    RkMaps *maps = reader->core->snapshot->maps;
    rk_maps_sort(maps);
    g_autoptr(GArray) anonymous = g_array_new(false, false, sizeof(RkMapping));
    for (size_t i = 0; i < reader->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(reader->loads, GElf_Phdr, i);
        RkMapping mapping = {
            .start = load->p_vaddr,
            .end = load->p_vaddr + load->p_memsz,
            .path = load->p_vaddr == reader->vdso ? "[vdso]" : NULL,
            .executable = load->p_flags & PF_X,
        };
        if (!rk_maps_find(maps, mapping.start)) {
            g_array_append_val(anonymous, mapping);
        }
    }
    for (size_t i = 0; i < anonymous->len; i++) {
        rk_maps_add(maps, &g_array_index(anonymous, RkMapping, i));
    }
    rk_maps_sort(maps);
}

// At the top of the first stack the kernel puts 16 random bytes, then the arguments and the
// environment, and last the executable's name.
static GBytes *read_environment(const Reader *reader)
{
    uint64_t start = reader->random_bytes + 16, size = reader->executable_name - start;
    if (size > MAX_ENVIRONMENT_BYTES) {
        return g_bytes_new(NULL, 0);
    }
    char *strings = g_malloc(size);
    size = rk_memory_read_constant(reader->core->snapshot->memory, start, strings, size);
    return g_bytes_new_take(strings, size);
}

static const char *describe_truncation(const Reader *reader)
{
    size_t file_bytes = g_bytes_get_size(reader->file);
    g_autofree char *have = rk_text_bytes((int64_t)file_bytes),
                    *want = rk_text_bytes((int64_t)reader->expected_bytes);
    return file_bytes < reader->expected_bytes
               ? rk_text_intern_printf("%s is truncated (%s of %s); check `ulimit -c` and the "
                                       "free disk space",
                                       reader->core->snapshot->core_path, have, want)
               : NULL;
}

static bool read_core(Reader *reader, GError **error)
{
    RkCore *core = reader->core;
    read_segments(reader);
    core->damage = describe_truncation(reader);
    if (core->snapshot->threads->len == 0) {
        return rk_fail(error, RK_ERROR_FORMAT, "%s%s: no thread's registers are in it",
                       core->damage ? core->damage : core->snapshot->core_path,
                       core->damage ? "" : " is truncated or damaged");
    }
    complete_maps(reader);
    const RkMapping *program = rk_maps_find(core->snapshot->maps, reader->entry);
    core->snapshot->executable = g_strdup(program ? program->path : NULL);
    core->environment = read_environment(reader);
    return true;
}

RkCore *rk_core_open(const char *path, GError **error)
{
    g_autoptr(GMappedFile) mapped = rk_map_file(path, error);
    Elf64_Ehdr header;
    if (!mapped) {
        return NULL;
    }
    if (!read_header(path, &header)) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT,
                    "%s is not a core file; unpack it if it is compressed, and use `rankle show` "
                    "for a report",
                    path);
        return NULL;
    }
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != rk_arch.elf_machine) {
        g_set_error(error, RK_ERROR, RK_ERROR_FORMAT,
                    "%s is not from an %s program; open it on the kind of machine that wrote it",
                    path, rk_arch.name);
        return NULL;
    }
    g_autoptr(RkCore) core = g_new0(RkCore, 1);
    core->snapshot = rk_snapshot_new(0);
    core->snapshot->core_path = g_strdup(path);
    core->snapshot->maps = rk_maps_new();
    core->snapshot->memory = rk_memory_new(0);

    elf_version(EV_CURRENT);
    g_autoptr(GBytes) file = g_mapped_file_get_bytes(mapped);
    g_autoptr(Elf) elf = elf_memory(g_mapped_file_get_contents(mapped), g_bytes_get_size(file));
    g_autoptr(GArray) loads = g_array_new(false, false, sizeof(GElf_Phdr));
    Reader reader = {.core = core, .file = file, .elf = elf, .loads = loads};
    return read_core(&reader, error) ? g_steal_pointer(&core) : NULL;
}

void rk_core_free(RkCore *core)
{
    if (core) {
        rk_snapshot_free(core->snapshot);
        g_bytes_unref(core->environment);
        g_free(core);
    }
}
