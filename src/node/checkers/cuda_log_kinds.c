#include "node/checkers/cuda_log_kinds.h"

#include "node/checkers/regexes.h"

// Queries whose failure is a normal answer. MPI and NCCL use them to learn what kind a pointer or
// device is.
#define PROBES                                                                                     \
    "cu(da)?(PointerGetAttribute|FuncGetAttribute|GetLastError|GetProcAddress|CtxGet|"             \
    "MemRetainAllocationHandle|MemGetAddressRange)"

// After a fault in a kernel the context is lost, and every call fails with one of these. The
// runtime had other numbers for them before CUDA 10.1, and at first no names.
#define STICKY                                                                                     \
    "^Program hit (.*\\(error (700|710|71[4-9]|721)\\)|error (4|77) on |cudaError(LaunchFailure|"  \
    "Illegal(Address|Instruction)|Assert|HardwareStackError|MisalignedAddress|"                    \
    "InvalidAddressSpace|InvalidPc) )|^CUDA API Error: Sticky error"

#define MEMCHECK "cuda-memcheck"

// The hardware's exceptions say who has caused them, in several spellings.
#define EXCEPTION(words) "(?i)^((lane|warp|device|user|hardware|cluster) )*(" words ")"

// The first that matches decides.
static const struct {
    const char *pattern, *tool, *kind;
    RkDefectClass class;
    bool was_unknown;
} openings[] = {
    {"^Invalid (\\S+ )?read", MEMCHECK, "invalid-read"},
    {"^Invalid (\\S+ )?(write|(system-(scoped )?)?atomic)|^A system-atomic", MEMCHECK,
     "invalid-write"},
    {"^Invalid __\\w+__ ", MEMCHECK, "invalid-access", .was_unknown = true},
    {"(?i)^Malloc/Free.* malloc (failed|of size 0)", MEMCHECK, "failed-malloc",
     .was_unknown = true},
    {"(?i)^Malloc/Free ", MEMCHECK, "invalid-free"},
    {"^Use-after-free", MEMCHECK, "use-after-free"},
    {"^(Invalid u|U)se-before-alloc", MEMCHECK, "use-before-alloc"},
    {"^Free-before-alloc", MEMCHECK, "free-before-alloc"},
    {STICKY, MEMCHECK, "failed-call", RK_DEFECT_AFTERMATH},
    {"^Program hit .* call to " PROBES, MEMCHECK, "failed-call", RK_DEFECT_PROBE},
    {"^Program hit |^CUDA API Error", MEMCHECK, "failed-call"},
    {"^Leaked ", MEMCHECK, "leak", RK_DEFECT_LEAK},
    {"Race reported between|Potential \\w+ hazard detected", "racecheck", "race", RK_DEFECT_RACE},
    {"^Potential invalid ", "racecheck", "cluster-race"},
    {"^Deadlock detected", "racecheck", "deadlock"},
    {"^Uninitialized |^Host API (uninitialized )?memory access", "initcheck", "uninitialized"},
    {"^Unused .*memory in allocation", "initcheck", "unused-memory"},
    {"^Barrier error|^Warpgroup MMA sequence error", "synccheck", "barrier"},

    {EXCEPTION("illegal address|fatal UVM "), MEMCHECK, "illegal-address", .was_unknown = true},
    {EXCEPTION("out.of.range "), MEMCHECK, "out-of-range-address", .was_unknown = true},
    {EXCEPTION("misaligned "), MEMCHECK, "misaligned-address", .was_unknown = true},
    {EXCEPTION("invalid address space"), MEMCHECK, "invalid-address-space", .was_unknown = true},
    {EXCEPTION("illegal instruction"), MEMCHECK, "illegal-instruction", .was_unknown = true},
    {EXCEPTION("invalid (pc|program counter)\\b"), MEMCHECK, "invalid-pc", .was_unknown = true},
    {EXCEPTION("stack (overflow|error)"), MEMCHECK, "stack-overflow", .was_unknown = true},
    {EXCEPTION("trace/breakpoint trap"), MEMCHECK, "trap", .was_unknown = true},
    {EXCEPTION("assert(ion)?\\b"), MEMCHECK, "assert", .was_unknown = true},
    {EXCEPTION("syscall error"), MEMCHECK, "syscall-error", .was_unknown = true},
    {EXCEPTION("unknown (error|exception)$|exception\\b"), MEMCHECK, "hardware-exception",
     .was_unknown = true},
    {"^(Shared address|Barrier) is not located|^Cluster (needs|target)|^Wrong shared memory size|"
     "^Access with a partial warp",
     MEMCHECK, "invalid-access", .was_unknown = true},
    {"^(?!Internal|Warning|Error).*(Tensor Memory|tcgen05\\.|TMEM|TCMMA)|"
     "^Invalid (column allocation|values for sparse)",
     MEMCHECK, "tensor-core", .was_unknown = true},
};

GPtrArray *rk_cuda_kinds_new(void)
{
    GPtrArray *kinds = rk_regexes_new(NULL, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        rk_regexes_add(kinds, openings[i].pattern);
    }
    return kinds;
}

RkDefect *rk_cuda_kinds_open(const GPtrArray *kinds, const char *heading)
{
    size_t row = 0;
    while (row < G_N_ELEMENTS(openings) && !rk_regexes_match(kinds, row, heading)) {
        row++;
    }
    RkDefect *defect =
        row < G_N_ELEMENTS(openings)
            ? rk_defect_new(openings[row].tool, openings[row].kind, openings[row].class)
            : rk_defect_new("compute-sanitizer", RK_CUDA_UNKNOWN_KIND, RK_DEFECT_OTHER);
    defect->is_of_gpu = true;
    g_string_assign(defect->message, heading);
    return defect;
}

bool rk_cuda_kind_exists(const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        if (g_str_equal(openings[i].kind, kind)) {
            return true;
        }
    }
    return false;
}

bool rk_cuda_kind_was_unknown(const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        if (openings[i].was_unknown && g_str_equal(openings[i].kind, kind)) {
            return true;
        }
    }
    return false;
}
