#include "node/runtimes/bad_argument.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

#define COUNTS                                                                                     \
    "count sendcount recvcount origin_count target_count result_count incount "                    \
    "outcount blocklength sendcounts recvcounts blocklengths"
#define RANKS "dest source target_rank rank local_leader remote_leader"
#define TAGS "tag sendtag recvtag"
#define SIZES "size disp_unit target_disp offset disp ndims n color"

enum {
    // A count that has wrapped is spread evenly, and a mistake in arithmetic is mostly small.
    OVERFLOWED_BELOW = -(1 << 20),
    MAX_COUNTS_READ = 1 << 20,
};

// The arguments that each error class is about: those of these kinds, or of these names.
typedef struct {
    const char *classes, *kinds, *names;
} Suspects;

static const Suspects suspects_by_class[] = {
    {"COUNT", "", COUNTS},
    {"TYPE", "tT", ""},
    {"TAG", "", TAGS},
    {"RANK", "", RANKS},
    {"ROOT", "", "root"},
    {"COMM", "cC", ""},
    {"OP", "o", ""},
    {"GROUP", "gG", ""},
    {"WIN", "wW", ""},
    {"FILE", "fF", ""},
    {"REQUEST", "qQ", "requests"},
    {"BUFFER", "b", ""},
    {"NO_SUCH_FILE ACCESS BAD_FILE FILE_EXISTS FILE_IN_USE READ_ONLY IO FILE", "", "filename"},
    {"AMODE", "", "amode"},
    {"DISP RMA_RANGE", "", "target_disp disp_unit"},
    {"SIZE", "", "size"},
    {"LOCKTYPE", "", "lock_type"},
    {"ASSERT", "", "assert"},
    {"UNSUPPORTED_DATAREP", "", "datarep"},
};

// MPIs differ in the class that they give to a mistake, so any class may mean one of these.
static const Suspects any_suspects = {"", "cCtTogGwWfFqQ", COUNTS " " RANKS " root"};
static const Suspects general_suspects = {"ARG", "p", SIZES};

typedef struct {
    const RkProcessView *view;
    const RkKeptCall *call;
    RkMpiHandle comm;
    const RkMpiConstants *constants;
} Examination;

typedef struct {
    const char *name, *value;
    RkFlaw flaw;
    uint16_t site;
} Judgement;

static RkFlaw judge_count(int64_t count)
{
    return count >= 0                 ? RK_FLAW_NONE
           : count < OVERFLOWED_BELOW ? RK_FLAW_OVERFLOWED
                                      : RK_FLAW_NEGATIVE;
}

static RkFlaw judge_number(const Examination *examination, const char *name, int64_t value)
{
    const RkMpiConstants *constants = examination->constants;
    const RkKeptCall *call = examination->call;
    if (rk_text_matches(name, RANKS " root")) {
        bool is_special = value == constants->proc_null ||
                          (value == constants->any_source && g_str_equal(name, "source")) ||
                          (value == constants->root && g_str_equal(name, "root"));
        int64_t size = g_str_equal(name, "remote_leader") ? -1 : examination->comm.logged.size;
        return !is_special && (value < 0 || (size > 0 && value >= size)) ? RK_FLAW_OUT_OF_RANGE
                                                                         : RK_FLAW_NONE;
    }
    if (rk_text_matches(name, TAGS)) {
        bool receives = g_str_equal(name, "recvtag") || !rk_kept_call_argument(call, "dest");
        return receives && value == constants->any_tag ? RK_FLAW_NONE : judge_count(value);
    }
    return rk_text_matches(name, COUNTS " " SIZES) ? judge_count(value) : RK_FLAW_NONE;
}

static void judge_counts(const Examination *examination, uint64_t array, Judgement *judgement)
{
    const RkMpiArgument *length = rk_kept_call_argument(examination->call, "count");
    int64_t n_counts = length ? (int64_t)length->value : examination->comm.logged.size, count;
    // A neighbourhood collective has one for each neighbour, however many that is.
    n_counts = strstr(examination->call->call, "eighbor") ? 1 : MIN(n_counts, MAX_COUNTS_READ);
    for (int64_t i = 0;
         i < n_counts && !judgement->flaw &&
         rk_kept_call_read_count(examination->view, examination->call, array, (size_t)i, &count);
         i++) {
        if ((judgement->flaw = judge_count(count))) {
            judgement->name = rk_text_intern_printf("%s[%" PRId64 "]", judgement->name, i);
            judgement->value = rk_text_intern_printf("%" PRId64, count);
        }
    }
}

static void judge_handle(const Examination *examination, char letter, uint64_t value,
                         Judgement *judgement)
{
    RkMpiHandle handle = rk_mpi_handle_describe(examination->view, letter, value);
    judgement->value = handle.name ? handle.name : rk_text_intern_printf("0x%" PRIx64, value);
    judgement->site = handle.logged.site;
    // Only data that is transferred needs a committed datatype.
    bool must_be_committed =
        letter == 't' && !rk_text_matches(examination->call->call, "MPI_Type_*");
    bool is_uncommitted = must_be_committed && handle.logged.kind && handle.logged.size < 0;
    judgement->flaw = handle.is_null && letter != 'q' ? RK_FLAW_NULL
                      : handle.is_invalid             ? RK_FLAW_NO_HANDLE
                      : handle.logged.is_freed        ? RK_FLAW_FREED
                      : is_uncommitted                ? RK_FLAW_UNCOMMITTED
                                                      : RK_FLAW_NONE;
}

static void judge_handle_pointer(const Examination *examination, const RkMpiArgument *argument,
                                 Judgement *judgement)
{
    const RkProcessView *view = examination->view;
    const RkKeptCall *call = examination->call;
    char letter = g_ascii_tolower(argument->kind);
    uint64_t handle = 0;
    size_t size = rk_mpi_handle_mask(view->log.interface, letter) == UINT32_MAX ? 4 : 8;
    bool is_input = letter == 'q' ? call->arguments[0].kind == 'Q' : argument->effect != '+';
    if (!argument->value) {
        judgement->flaw = RK_FLAW_NULL;
    } else if (is_input && !call->returned &&
               rk_process_view_read(view, argument->value, &handle, size)) {
        judge_handle(examination, letter, handle, judgement);
        // The log takes a handle for freed as soon as the call that frees it has begun.
        if (argument->effect == '-' && judgement->flaw == RK_FLAW_FREED) {
            *judgement = (Judgement){judgement->name, judgement->value};
        }
    }
}

static RkFlaw judge_buffer(const Examination *examination, const RkMpiArgument *argument)
{
    const RkMpiArgument *other = rk_kept_call_argument(examination->call, "recvbuf");
    return !argument->value                                                ? RK_FLAW_NULL
           : other && other != argument && other->value == argument->value ? RK_FLAW_ALIASED
                                                                           : RK_FLAW_NONE;
}

static const char *read_string(const Examination *examination, const RkMpiArgument *argument)
{
    const RkLoggedFailure *returned = examination->call->returned;
    g_autofree char *text =
        returned ? NULL : rk_process_view_string(examination->view, argument->value);
    return rk_text_intern(returned && *returned->text ? returned->text : text);
}

static Judgement judge(const Examination *examination, const RkMpiArgument *argument)
{
    Judgement judgement = {argument->name, argument->value ? NULL : rk_text_intern("NULL")};
    char kind = argument->kind;
    if (kind == 'i' || kind == 'l') {
        judgement.value = rk_text_intern_printf("%" PRId64, (int64_t)argument->value);
        judgement.flaw = judge_number(examination, argument->name, (int64_t)argument->value);
    } else if (kind == 'N') {
        judge_counts(examination, argument->value, &judgement);
    } else if (strchr("ctogwfq", kind)) {
        judge_handle(examination, kind, argument->value, &judgement);
    } else if (strchr("CTGWFQ", kind)) {
        judge_handle_pointer(examination, argument, &judgement);
    } else if (kind == 's' && argument->value) {
        judgement.value = read_string(examination, argument);
    } else if (kind == 'b') {
        judgement.flaw = judge_buffer(examination, argument);
        judgement.value = argument->value == examination->constants->in_place
                              ? rk_text_intern("MPI_IN_PLACE")
                          : argument->value ? rk_text_intern_printf("0x%" PRIx64, argument->value)
                                            : judgement.value;
    } else if (!argument->value) {
        // Open MPI's MPI_STATUS_IGNORE is NULL, and so may the arguments of MPI_Init be.
        bool may_be_null = rk_text_matches(argument->name, "argc argv base") ||
                           (rk_text_matches(argument->name, "status*") &&
                            examination->view->log.interface != RK_INTERFACE_MPICH);
        judgement.flaw = may_be_null ? RK_FLAW_NONE : RK_FLAW_NULL;
    }
    return judgement;
}

// Returns the suspect with a flaw. If none has one, @trusts_class lets it be the only suspect.
static Judgement search(const Examination *examination, const Suspects *suspects, uint32_t rank,
                        bool trusts_class)
{
    Judgement only = {0}, ignorable = {0};
    size_t n_suspects = 0;
    for (size_t i = 0; i < examination->call->n_arguments; i++) {
        const RkMpiArgument *argument = &examination->call->arguments[i];
        if (!strchr(suspects->kinds, argument->kind) &&
            !rk_text_matches(argument->name, suspects->names)) {
            continue;
        }
        Judgement judgement = judge(examination, argument);
        if (judgement.flaw &&
            !rk_kept_call_may_ignore(examination->view, examination->call, argument, rank)) {
            return judgement;
        }
        ignorable = judgement.flaw ? judgement : ignorable;
        if (argument->effect != '+') {
            only = judgement;
            n_suspects++;
        }
    }
    return !trusts_class ? (Judgement){0} : n_suspects == 1 && only.value ? only : ignorable;
}

static Judgement search_by_class(const Examination *examination, const RkFailureFacts *facts)
{
    const char *class = facts->error_class ? facts->error_class + strlen("MPI_ERR_") : NULL;
    Judgement found = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(suspects_by_class) && !found.name; i++) {
        if (rk_text_matches(class, suspects_by_class[i].classes)) {
            found = search(examination, &suspects_by_class[i], facts->rank, true);
        }
    }
    if (!found.name && !rk_text_matches(class, "TRUNCATE IN_STATUS")) {
        found = search(examination, &any_suspects, facts->rank, false);
    }
    if (!found.name && rk_text_matches(class, general_suspects.classes)) {
        found = search(examination, &general_suspects, facts->rank, false);
    }
    return found;
}

bool rk_bad_argument_find(const RkProcessView *view, const RkKeptCall *call, RkFailureFacts *facts,
                          uint16_t *site)
{
    Examination examination = {view, call, rk_kept_call_communicator(view, call),
                               rk_mpi_constants(view->log.interface)};
    Judgement found = search_by_class(&examination, facts);
    facts->argument = found.name;
    facts->value = found.value;
    facts->flaw = found.flaw;
    *site = found.flaw ? found.site : 0;
    if (found.flaw == RK_FLAW_OUT_OF_RANGE) {
        facts->communicator = examination.comm.name;
        facts->communicator_size = MAX(examination.comm.logged.size, 0);
    }
    const RkMpiArgument *datatype = rk_kept_call_argument(call, "datatype origin_datatype");
    if (g_strcmp0(found.name, "op") == 0 && !found.flaw && datatype) {
        facts->datatype = rk_mpi_handle_describe(view, 't', datatype->value).name;
    }
    return found.name;
}
