#include "node/target/elf_handle.h"

#include "common/base/text.h"

Elf_Scn *rk_elf_find_section(Elf *elf, const char *names)
{
    size_t table = 0;
    elf_getshdrstrndx(elf, &table);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            rk_text_matches(elf_strptr(elf, table, header.sh_name), names)) {
            return section;
        }
    }
    return NULL;
}
