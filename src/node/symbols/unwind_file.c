#include "node/symbols/unwind_file.h"

#include "common/base/scoped.h"
#include "node/target/elf_handle.h"

#include <stdbool.h>
#include <sys/mman.h>

enum {
    MIN_SYMBOLS = 20000, // gdb reads that many in about 0.15 s.
};

static size_t count_symbols(Elf *elf, const char *table)
{
    GElf_Shdr header;
    return gelf_getshdr(rk_elf_find_section(elf, table), &header)
               ? header.sh_size / sizeof(Elf64_Sym)
               : 0;
}

static bool is_worth_copying(Elf *elf)
{
    return count_symbols(elf, ".symtab") + count_symbols(elf, ".dynsym") >= MIN_SYMBOLS &&
           !rk_elf_find_section(elf, ".debug_info") && !rk_elf_find_section(elf, ".zdebug_info") &&
           !rk_elf_find_section(elf, ".gnu_debuglink");
}

// Adds @section to @copy. Of code, only the addresses are kept.
static bool add_section(Elf *copy, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Scn *added = elf_newscn(copy);
    Elf_Data *original = elf_rawdata(section, NULL), *data = elf_newdata(added);
    if (!gelf_getshdr(section, &header) || !original || !data) {
        return false;
    }
    *data = *original;
    if (header.sh_flags & SHF_EXECINSTR) {
        header.sh_type = SHT_NOBITS;
        data->d_buf = NULL;
    }
    return gelf_update_shdr(added, &header);
}

static bool write_copy(Elf *elf, int fd)
{
    g_autoptr(Elf) copy = elf_begin(fd, ELF_C_WRITE, NULL);
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file) || !gelf_newehdr(copy, gelf_getclass(elf)) ||
        !add_section(copy, elf_getscn(elf, file.e_shstrndx)) ||
        !add_section(copy, rk_elf_find_section(elf, ".eh_frame"))) {
        return false;
    }
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
            !add_section(copy, section)) {
            return false;
        }
    }
    file.e_shstrndx = 1;
    file.e_phoff = file.e_phnum = 0;
    return gelf_update_ehdr(copy, &file) && elf_update(copy, ELF_C_WRITE) > 0;
}

int rk_unwind_file_make(Elf *elf)
{
    int fd = is_worth_copying(elf) ? memfd_create("rankle-unwind", MFD_CLOEXEC) : -1;
    if (fd >= 0 && !write_copy(elf, fd)) {
        rk_close(&fd);
    }
    return fd;
}
