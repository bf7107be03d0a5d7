/* unwind_index.h: .eh_frame_hdr, which lists where a file's functions begin, named or not. */
#pragma once

#include "node/target/arch.h"

#include <gelf.h>

/** Returns the last start of a function at or before @address, or 0. Addresses are @elf's own. */
uint64_t rk_unwind_index_find_start(Elf *elf, uint64_t address, RkCodeReader read, void *data);
