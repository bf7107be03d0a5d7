#include "node/recovery/in_gdb/elf_sections.h"

#include "common/base/rooted_path.h"

#include <elf.h>
#include <string.h>

static RkSection cut(GMappedFile *file, uint64_t offset, uint64_t size)
{
    size_t length = g_mapped_file_get_length(file);
    return offset < length && size <= length - offset
               ? (RkSection){g_mapped_file_get_contents(file) + offset, size}
               : (RkSection){0};
}

static bool read_header(GMappedFile *file, size_t index, Elf64_Shdr *section)
{
    const Elf64_Ehdr *header = (const void *)g_mapped_file_get_contents(file);
    RkSection found = cut(file, header->e_shoff + index * sizeof *section, sizeof *section);
    return index < header->e_shnum && found.bytes && memcpy(section, found.bytes, found.size);
}

GMappedFile *rk_elf_sections_open(pid_t pid, const char *path)
{
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", pid, path);
    g_autofree char *real = *path == '/' ? rk_path_resolve(inside) : NULL;
    g_autoptr(GMappedFile) file = real ? g_mapped_file_new(real, false, NULL) : NULL;
    const Elf64_Ehdr *header = file ? (const void *)cut(file, 0, sizeof *header).bytes : NULL;
    return header && memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                   header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_shnum > 0
               ? g_steal_pointer(&file)
               : NULL;
}

RkSection rk_elf_sections_find(GMappedFile *file, const char *name)
{
    const Elf64_Ehdr *header = (const void *)g_mapped_file_get_contents(file);
    Elf64_Shdr names, section;
    if (!read_header(file, header->e_shstrndx, &names)) {
        return (RkSection){0};
    }
    for (size_t i = 0; read_header(file, i, &section); i++) {
        RkSection found = cut(file, names.sh_offset + section.sh_name, strlen(name) + 1);
        if (found.bytes && memcmp(found.bytes, name, found.size) == 0) {
            return cut(file, section.sh_offset, section.sh_size);
        }
    }
    return (RkSection){0};
}

static size_t pad(size_t size)
{
    return (size + 3) / 4 * 4;
}

bool rk_elf_sections_take_note(RkSection *notes, RkSection *content)
{
    Elf64_Nhdr note;
    if (notes->size < sizeof note) {
        return false;
    }
    memcpy(&note, notes->bytes, sizeof note);
    size_t start = sizeof note + pad(note.n_namesz), end = start + pad(note.n_descsz);
    if (end > notes->size) {
        return false;
    }
    *content = (RkSection){notes->bytes + start, note.n_descsz};
    *notes = (RkSection){notes->bytes + end, notes->size - end};
    return true;
}
