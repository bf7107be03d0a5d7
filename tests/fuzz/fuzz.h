/* fuzz.h: libFuzzer's ways into Rankle's parsers. scripts/fuzz runs them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

// clang-format off
#define FUZZ_TARGETS(X)                                                                            \
    X(mi) X(words) X(values) X(gdb_lines) X(printed) X(sources)                                    \
    X(commands) X(editor) X(page)                                                                  \
    X(conditions) X(arrays) X(python_expressions) X(listings)                                      \
    X(messages)                                                                                    \
    X(reports) X(cores) X(dumps) X(logs) X(suppressions) X(pickles) X(replays) X(traces)           \
    X(ledgers) X(nccl) X(python) X(tracebacks) X(instructions) X(dwarf) X(glue)                    \
    X(python_objects) X(python_threads) X(flight_recorders) X(packets)
// clang-format on

/** Each takes one input. A zero follows the @size bytes. */
#define FUZZ_DECLARE(name) void fuzz_##name(const char *bytes, size_t size);
FUZZ_TARGETS(FUZZ_DECLARE)

/* The current folder is the target's own, and scripts/fuzz has put programs and logs into this. */
#define FUZZ_MADE "../made/"
#define FUZZ_FOLDER "input"
#define FUZZ_FILE FUZZ_FOLDER "/rank0"

enum {
    FUZZ_MAX_RANKS = 4096, /* A larger job takes only longer. */
};

/** The linker sends other files' calls of @name to what this declares; see fuzz.cmake. */
#define FUZZ_STAND_IN(name) __typeof__(name) stand_in_##name __asm__("__wrap_" #name)

/** Makes @bytes the contents of FUZZ_FILE. */
void fuzz_save(const char *bytes, size_t size);

/** Has the verdict judge @round, which are RkRankLedgers that stand still. */
void fuzz_judge(GPtrArray *round);

/** Reads a made-up memory, in which nothing lies in the first page or above 16 MiB. */
bool fuzz_read_memory(uint64_t address, void *bytes, size_t size);
