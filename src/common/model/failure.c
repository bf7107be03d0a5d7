#include "common/model/failure.h"

static const RkEnum fault_enum = RK_OPEN_ENUM(
    FaultKind, "", "unmapped", "no-permission", "invalid-address", "segmentation", "no-page",
    "misaligned", "bus", "integer-division", "float-division", "float-overflow", "float-underflow",
    "float-invalid", "arithmetic", "illegal-instruction", "trap", "system-call", "abort");

static const RkEnum ending_enum =
    RK_OPEN_ENUM(EndingKind, "", "fault", "stack-overflow", "exit", "early-exit", "late-exit",
                 "mpi-abort", "signalled", "vanished", "after-gpu-fault");

static const RkEnum sign_enum = RK_OPEN_ENUM(
    SignKind, "", "mpi-abort", "mpi-error", "assertion", "throw", "terminate", "overrun",
    "heap-damage", "sanitizer", "error-stop", "stop", "fortran-error", "gpu-fault");

// clang-format off
static const RkSchema ending_schema = RK_SCHEMA(Ending,
    RK_FIELD(RkEnding, kind, ENUM, .enumeration = &ending_enum),
    RK_FIELD(RkEnding, fault, ENUM, .enumeration = &fault_enum),
    RK_FIELD(RkEnding, sign, ENUM, .enumeration = &sign_enum),
    RK_FIELD(RkEnding, call, TEXT),
    RK_FIELD(RkEnding, exception, TEXT),
    RK_FIELD(RkEnding, status, I32),
    RK_FIELD(RkEnding, sender, I32),
    RK_FIELD(RkEnding, sender_name, TEXT),
    RK_FIELD(RkEnding, stack_bytes, I64),
    RK_FIELD(RkEnding, stack_limit, I64),
    RK_FIELD(RkEnding, in_main_thread, BOOL),
    RK_FIELD(RkEnding, is_not_oom, BOOL),
    RK_FIELD(RkEnding, is_unseen, BOOL),
    RK_FIELD(RkEnding, may_go_on, BOOL));

const RkSchema rk_failure_schema = RK_SCHEMA(Failure,
    RK_FIELD(RkFailure, rank, U32, true),
    RK_FIELD(RkFailure, kind, ENUM, true, .enumeration = &rk_verdict_kind_enum),
    RK_FIELD(RkFailure, signal, TEXT),
    RK_FIELD(RkFailure, text, TEXT),
    RK_FIELD(RkFailure, address, ADDRESS),
    RK_FIELD(RkFailure, advice, TEXT),
    RK_FIELD(RkFailure, later, BOOL),
    RK_FIELD(RkFailure, recovered, BOOL),
    RK_FIELD(RkFailure, ending, STRUCT, .schema = &ending_schema));
// clang-format on
