/* elf_handle.h: small additions to libelf. */
#pragma once

#include <gelf.h>
#include <glib.h>

/** Returns the first section with one of @names, which are rk_text_matches() patterns; or NULL. */
Elf_Scn *rk_elf_find_section(Elf *elf, const char *names);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)
