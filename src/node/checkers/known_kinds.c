#include "node/checkers/known_kinds.h"

#include "common/base/text.h"
#include "node/checkers/cuda_log_kinds.h"

// Both are rk_text_matches() patterns. Where a sanitizer names no kind, it is the first words of
// the message. Those of compute-sanitizer are in cuda_log_kinds.c.
static const struct {
    const char *tools, *kinds;
} known[] = {
    {"memcheck",
     "InvalidRead InvalidWrite InvalidFree InvalidJump InvalidMemPool MismatchedFree Overlap "
     "UninitCondition UninitValue SyscallParam ClientCheck CoreMemError FishyValue ReallocSizeZero "
     "InvalidAlignment InvalidSizeAndAlignment InvalidSize MismatchedAllocateDeallocate* "
     "Leak_DefinitelyLost Leak_IndirectlyLost Leak_PossiblyLost Leak_StillReachable "
     "FdBadClose FdBadUse FdNotClosed"},
    {"helgrind",
     "Race UnlockUnlocked UnlockForeign UnlockBogus PthAPIerror LockOrder Misc Dubious"},
    {"drd",
     "ConflictingAccess MutexErr CondErr CondDestrErr CondRaceErr CondWaitErr SemaphoreErr "
     "BarrierErr RwlockErr HoldtimeErr GenericErr InvalidThreadId UnimpHgClReq UnimpDrdClReq"},
    {"asan lsan",
     "leak SEGV BUS FPE ILL ABRT TRAP heap-buffer-overflow stack-buffer-overflow "
     "global-buffer-overflow dynamic-stack-buffer-overflow stack-buffer-underflow "
     "heap-use-after-free stack-use-after-return stack-use-after-scope use-after-poison "
     "container-overflow stack-overflow intra-object-overflow initialization-order-fiasco "
     "unknown-crash double-free bad-* attempting-* alloc-dealloc-mismatch "
     "new-delete-type-mismatch negative-size-param memcpy-param-overlap strcpy-param-overlap "
     "strncpy-param-overlap strcat-param-overlap strncat-param-overlap odr-violation "
     "invalid-pointer-pair calloc-overflow reallocarray-overflow pvalloc-overflow "
     "allocation-size-too-big invalid-allocation-alignment invalid-aligned-alloc-alignment "
     "invalid-posix-memalign-alignment out-of-memory rss-limit-exceeded requested-* allocator-*"},
    {"tsan",
     "data-race data-race-on-vptr* heap-use-after-free* race-on-* thread-leak "
     "lock-order-inversion unlock-of-* double-lock-* destroy-of-* read-lock-* read-unlock-* "
     "use-of-an-* signal-unsafe-call* signal-handler-* mutex-*"},
    {"ubsan", "undefined-behavior signed-integer-overflow unsigned-integer-overflow "
              "integer-divide-by-zero float-divide-by-zero "
              "float-cast-overflow pointer-overflow null-pointer-use* nullptr-* nullability-* "
              "misaligned-pointer-use alignment-assumption insufficient-object-size implicit-* "
              "invalid-shift-base invalid-shift-exponent invalid-bool-load invalid-enum-load "
              "invalid-null-* invalid-builtin-use out-of-bounds-index local-out-of-bounds "
              "unreachable-call missing-return non-positive-vla-index function-type-mismatch "
              "dynamic-type-mismatch cfi-bad-type"},
    {"cuda-memcheck racecheck initcheck synccheck", RK_CUDA_UNKNOWN_KIND},
    {"gpu-api", "failed-call overrun wrong-direction double-free bad-free use-after-free leak"},
    {"mpi", "bad-argument call-order thread-level type-mismatch size-mismatch collective-mismatch "
            "root-mismatch operator-mismatch skipped-collective potential-deadlock deadlock "
            "message-not-received request-not-completed handle-leak buffer-overlap "
            "buffer-in-flight buffer-too-small buffer-type epoch outside-window"},
    {"heap", "overrun underrun use-after-free double-free mismatched-free bad-free growth"},
    {"nan", "nan division-by-zero overflow"},
};

bool rk_kind_is_known(const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (rk_text_matches(kind, known[i].kinds)) {
            return true;
        }
    }
    return rk_cuda_kind_exists(kind);
}

bool rk_tool_has_known_kinds(const char *tool)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (rk_text_matches(tool, known[i].tools)) {
            return true;
        }
    }
    return false;
}
