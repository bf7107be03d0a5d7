/* elf_file.h: the sections of a program or library, which the loader does not map. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

typedef struct {
    const char *bytes;
    struct stat status;
    const ElfW(Shdr) * sections;
    size_t n_sections;
    size_t names_index; /* The section that has the sections' names. */
} RkElfFile;

/** Maps the file. One that cannot be read has no bytes, and no sections. */
RkElfFile rk_elf_file_open(const char *path);
void rk_elf_file_close(const RkElfFile *file);

/** Returns the bytes of a section, or NULL if they are not all in the file. */
const void *rk_elf_file_contents(const RkElfFile *file, size_t index);

/** Returns the text at @offset of the string table @index, or "". */
const char *rk_elf_file_text(const RkElfFile *file, size_t index, size_t offset);
