/* elf_sections.h: reads the sections of a 64-bit ELF file. gdb's process has no libelf. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    const char *bytes; /* NULL if the file lacks the section. They belong to the file. */
    size_t size;
} RkSection;

/** Maps the file that the process @pid knows as @path. Returns NULL unless it has sections. */
GMappedFile *rk_elf_sections_open(pid_t pid, const char *path);

RkSection rk_elf_sections_find(GMappedFile *file, const char *name);

/** Takes the first note off @notes, and sets @content to its descriptor. False if none is left. */
bool rk_elf_sections_take_note(RkSection *notes, RkSection *content);
