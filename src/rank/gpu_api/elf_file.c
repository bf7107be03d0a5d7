#include "rank/gpu_api/elf_file.h"

#include <fcntl.h>
#include <string.h>

static bool holds(const RkElfFile *file, size_t offset, size_t size)
{
    return offset <= (size_t)file->status.st_size && size <= file->status.st_size - offset;
}

RkElfFile rk_elf_file_open(const char *path)
{
    RkElfFile file = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return file;
    }
    // glibc has had fstat() as a function only since 2.33.
    const ElfW(Ehdr) *header = syscall(SYS_fstat, fd, &file.status) == 0
                                   ? mmap(NULL, file.status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                                   : MAP_FAILED;
    close(fd);
    file.bytes = header == MAP_FAILED ? NULL : (const char *)header;
    if (file.bytes && holds(&file, 0, sizeof *header) &&
        holds(&file, header->e_shoff, header->e_shnum * sizeof *file.sections)) {
        file.sections = (const ElfW(Shdr) *)(file.bytes + header->e_shoff);
        file.n_sections = header->e_shnum;
        file.names_index = header->e_shstrndx;
    }
    return file;
}

void rk_elf_file_close(const RkElfFile *file)
{
    if (file->bytes) {
        munmap((void *)file->bytes, file->status.st_size);
    }
}

const void *rk_elf_file_contents(const RkElfFile *file, size_t index)
{
    const ElfW(Shdr) *section = index < file->n_sections ? &file->sections[index] : NULL;
    return section && holds(file, section->sh_offset, section->sh_size)
               ? file->bytes + section->sh_offset
               : NULL;
}

const char *rk_elf_file_text(const RkElfFile *file, size_t index, size_t offset)
{
    const char *table = rk_elf_file_contents(file, index);
    size_t size = table ? file->sections[index].sh_size : 0;
    return offset < size && memchr(table + offset, '\0', size - offset) ? table + offset : "";
}
