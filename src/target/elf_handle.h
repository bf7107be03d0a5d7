/* elf_handle.h: scoped cleanup for libelf's descriptors. */
#pragma once

#include <gelf.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)
