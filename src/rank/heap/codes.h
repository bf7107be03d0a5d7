/* codes.h: numbers the places in the code that occur in stacks. A number keeps its meaning after
 * its library has been unloaded. The number 0 is an unknown place. */
#pragma once

#include "common/rank_interface/heap_layout.h"
#include "rank/preload/frame_rules.h"
#include "rank/preload/python_frames.h"

#pragma GCC visibility push(hidden)

typedef enum {
    RK_CODE_OF_LANGUAGE, /* The C library or a compiler's, which allocates for its caller. */
    RK_CODE_OF_RUNTIME,  /* MPI or the loader. */
    RK_CODE_OF_PACKAGE,  /* Any other installed library, or Python. */
    RK_CODE_OF_USER,
} RkCodeOwner;

/** What the rank knows of a place, besides its RkHeapCode. */
typedef struct {
    uint64_t key; /* The return address of native code; 0 once that is unloaded. */
    RkFrameRule rule;
    uint8_t owner;     /* RkCodeOwner */
    bool is_closing;   /* It is in MPI_Finalize or Py_FinalizeEx. */
    bool is_evaluator; /* It is in the function that runs Python's bytecode. */
} RkCodeTraits;

extern RkHeapCode rk_heap_codes[];
extern RkCodeTraits rk_heap_code_traits[];
extern char rk_heap_texts[];

uint32_t rk_heap_code_of_native(uintptr_t return_address);
uint32_t rk_heap_code_of_python(const RkPythonCursor *frame);

/** Call it after a library may have been unloaded, since another may get its addresses. */
void rk_heap_codes_forget_unloaded(void);

/** Returns the path of the process's program, or "". */
const char *rk_heap_program_path(void);

#pragma GCC visibility pop
