/* look.h: starts fixtures that park themselves, and looks at them with `rankle stacks`. */
#pragma once

#include "support/job.h"

/** The report that look() writes. */
#define LOOK "look.json"

/** What the chain_*.c fixtures show when their DWARF is found, and when only their symbols are. */
#define CHAIN "main > chain_enter > inlined_outer > inlined_inner > hidden_step > park"
#define CHAIN_SYMBOLS "main > chain_enter > hidden_step > park"
#define CHAIN_SOURCES "$FIXTURES/chain_main.c $FIXTURES/chain_body.c $FIXTURES/park.c"

/** Builds the same as ./chain, with main alone, and ./libchain.so. */
#define BUILD_WITH_LIBRARY                                                                         \
    "gcc -g -O2 -shared -fPIC -o libchain.so $FIXTURES/chain_body.c $FIXTURES/park.c && "          \
    "gcc -g -O2 -o chain $FIXTURES/chain_main.c -L. -lchain -Wl,-rpath,'$ORIGIN'"

/** Waits until @job has announced @count processes, and until none of their threads runs. */
Job *parked(Job *job, unsigned count);

/** Returns the process that made @job's announcement number @index. */
pid_t ready_pid(const Job *job, unsigned index);

/** Builds ./@name from the fixture @name.c and park.c, unless that is done. */
void build_once(const char *name);

/** Writes the report on @job to LOOK, and asserts that the job is left as it was. */
void look(const Job *job, const char *options);

/** The same through the shell words in @rankle, such as "env A=1 $RANKLE". */
void look_with(const char *rankle, const Job *job, const char *options);

/** Asserts that @job is neither traced nor stopped, and that it then ends well. */
void release(Job *job);

/** Returns the words that run a command without privileges, and puts ./rankle within its reach. */
const char *as_ordinary_user(void);

/** Builds ./@name from CHAIN_SOURCES, with its DWARF moved to served/, where nothing looks. */
void build_chain_with_debug_file(const char *name);

/** A jq filter for the functions that have lines in the fixtures, for each of @stacks. */
#define CALLS_OF(stacks)                                                                           \
    stacks " | [.frames[] | select(.signal or (.file // \"\" | contains(\"/fixtures/\"))) "        \
           "| .function] | join(\" > \")"

/** A jq filter for the first thread's functions in @module from main on, with "?" for unknown. */
#define NAMES_IN(module)                                                                           \
    ".stacks[0].frames[1:] | map(select(.module == \"" module "\") | .function // \"?\") "         \
    "| join(\" > \")"

#define NOTES "[.notes[].text, .stacks[].note // empty] | join(\"; \")"

/** Asserts the first thread's functions, and that the report admits no loss. */
#define assert_calls(expected)                                                                     \
    assert_jq(LOOK, "(" CALLS_OF(".stacks[0]") ") + (" NOTES ")", (expected))

#define assert_jq_matches(file, filter, regex)                                                     \
    do {                                                                                           \
        g_autofree char *jq_result = jq((file), (filter));                                         \
        assert_matches(jq_result, (regex));                                                        \
    } while (0)
