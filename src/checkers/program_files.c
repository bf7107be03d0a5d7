#include "checkers/program_files.h"

#include "base/scoped.h"
#include "base/text.h"
#include "target/elf_handle.h"
#include "target/maps.h"
#include "target/proc.h"

#include <fcntl.h>
#include <string.h>

static Elf *open_elf(const char *path, int *fd)
{
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    return elf_begin(*fd, ELF_C_READ_MMAP, NULL);
}

RkSymbolUse rk_file_find_symbol(const char *path, const char *patterns)
{
    rk_autofd int fd = -1;
    g_autoptr(Elf) elf = open_elf(path, &fd);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool has_symbols = gelf_getshdr(section, &header) &&
                           (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB);
        Elf_Data *data = has_symbols ? elf_getdata(section, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            bool is_import = symbol.st_shndx == SHN_UNDEF;
            if (!(is_import && GELF_ST_BIND(symbol.st_info) == STB_WEAK) &&
                rk_text_matches(elf_strptr(elf, header.sh_link, symbol.st_name), patterns)) {
                return is_import ? RK_SYMBOL_IMPORTED : RK_SYMBOL_DEFINED;
            }
        }
    }
    return RK_SYMBOL_ABSENT;
}

bool rk_file_has_section(const char *path, const char *name)
{
    rk_autofd int fd = -1;
    g_autoptr(Elf) elf = open_elf(path, &fd);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) == 0) {
            return true;
        }
    }
    return false;
}

bool rk_program_is_python(const char *name)
{
    return rk_text_matches(name, "python python3 python3.*");
}

bool rk_program_is_systems(const char *path)
{
    return rk_text_matches(path, "/bin/* /sbin/* /usr/bin/* /usr/sbin/* /usr/lib/* /usr/libexec/*");
}

static void add_file(GPtrArray *files, const char *path)
{
    gpointer interned = (gpointer)rk_text_intern(path);
    if (!g_ptr_array_find(files, interned, NULL)) {
        g_ptr_array_add(files, interned);
    }
}

GPtrArray *rk_program_files_of_process(pid_t pid)
{
    GPtrArray *files = g_ptr_array_new();
    g_autofree char *program = rk_proc_read_link(pid, "exe");
    add_file(files, program ? program : "");
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        if (mapping->executable && rk_text_matches(mapping->path, "/*")) {
            add_file(files, mapping->path);
        }
    }
    return files;
}

GPtrArray *rk_program_files_of_path(const char *path)
{
    GPtrArray *files = g_ptr_array_new();
    add_file(files, path);
    g_autofree char *output = NULL;
    g_spawn_sync(NULL, (char *[]){"ldd", (char *)path, NULL}, NULL,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL, NULL,
                 NULL);
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *start = strchr(*line, '/'), *end = g_strrstr(*line, " (0x");
        if (start && end) {
            *end = '\0';
            add_file(files, start);
        }
    }
    return files;
}
