#include "common/model/report_json.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"

#include <stddef.h>

#define FORMAT_NAME "rankle-report"
#define FORMAT_VERSION 1

static const RkField stack_fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkStack, ranks), true},
    {"app", RK_FIELD_TEXT, offsetof(RkStack, app)},
    {"thread", RK_FIELD_TEXT, offsetof(RkStack, thread)},
    {"threads", RK_FIELD_U32, offsetof(RkStack, threads)},
    {"program", RK_FIELD_TEXT, offsetof(RkStack, program)},
    {"pid", RK_FIELD_I32, offsetof(RkStack, pid)},
    {"child", RK_FIELD_BOOL, offsetof(RkStack, child)},
    {"failed", RK_FIELD_BOOL, offsetof(RkStack, failed)},
    {"note", RK_FIELD_TEXT, offsetof(RkStack, note)},
    {"waits", RK_FIELD_TEXT, offsetof(RkStack, waits)},
    {"holds_gil", RK_FIELD_BOOL, offsetof(RkStack, holds_gil)},
    {"mpi_thread", RK_FIELD_BOOL, offsetof(RkStack, mpi_thread)},
    {"parked", RK_FIELD_BOOL, offsetof(RkStack, parked)},
    {"exception", RK_FIELD_TEXT, offsetof(RkStack, exception)},
    {"handled", RK_FIELD_BOOL, offsetof(RkStack, handled)},
    {"state", RK_FIELD_ENUM, offsetof(RkStack, task_state), .enumeration = &rk_task_state_enum},
    {"awaits", RK_FIELD_TEXT, offsetof(RkStack, awaited_task)},
    {NULL},
};

static const RkField party_fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkParty, ranks), true},
    {"text", RK_FIELD_TEXT, offsetof(RkParty, text)},
    {NULL},
};

static const RkField verdict_fields[] = {
    {"kind", RK_FIELD_ENUM, offsetof(RkVerdict, kind), true, .enumeration = &rk_verdict_kind_enum},
    {"certainty", RK_FIELD_ENUM, offsetof(RkVerdict, certainty), true,
     .enumeration = &rk_certainty_enum},
    {"summary", RK_FIELD_TEXT, offsetof(RkVerdict, summary), true},
    {"advice", RK_FIELD_TEXT, offsetof(RkVerdict, advice)},
    {"host", RK_FIELD_TEXT, offsetof(RkVerdict, host)},
    {NULL},
};

static const RkField memory_fields[] = {
    {"rank", RK_FIELD_U32, offsetof(RkRankMemory, rank), true},
    {"resident_bytes", RK_FIELD_I64, offsetof(RkRankMemory, resident_bytes), true},
    {"peak_bytes", RK_FIELD_I64, offsetof(RkRankMemory, peak_bytes), true},
    {NULL},
};

static const RkField unreached_fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkLabel, ranks), true},
    {"cause", RK_FIELD_ENUM, offsetof(RkLabel, cause), .enumeration = &rk_unreached_cause_enum},
    {"reason", RK_FIELD_TEXT, offsetof(RkLabel, text), true},
    {NULL},
};

static const RkField note_fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkLabel, ranks), true},
    {"text", RK_FIELD_TEXT, offsetof(RkLabel, text), true},
    {NULL},
};

static const RkField collective_fields[] = {
    {"ranks", RK_FIELD_RANKS, offsetof(RkLabel, ranks), true},
    {"site", RK_FIELD_TEXT, offsetof(RkLabel, kind), true},
    {"communicator", RK_FIELD_TEXT, offsetof(RkLabel, text), true},
    {NULL},
};

static const RkField report_fields[] = {
    {"outcome", RK_FIELD_ENUM, offsetof(RkReport, outcome), .enumeration = &rk_job_outcome_enum},
    {"size", RK_FIELD_U32, offsetof(RkReport, size), true},
    {"launcher", RK_FIELD_TEXT, offsetof(RkReport, launcher)},
    {"launch", RK_FIELD_TEXT, offsetof(RkReport, origin.launch)},
    {"against", RK_FIELD_TEXT, offsetof(RkReport, origin.against)},
    {"command", RK_FIELD_TEXT, offsetof(RkReport, origin.command)},
    {"date", RK_FIELD_TEXT, offsetof(RkReport, origin.date)},
    {"subject", RK_FIELD_TEXT, offsetof(RkReport, subject)},
    {"checker", RK_FIELD_TEXT, offsetof(RkReport, checker)},
    {"checked", RK_FIELD_RANKS, offsetof(RkReport, checked)},
    {NULL},
};

static const RkField sampling_fields[] = {
    {"samples", RK_FIELD_U32, offsetof(RkReport, samples), true},
    {"interval_us", RK_FIELD_I64, offsetof(RkReport, interval_us), true},
    {"moving", RK_FIELD_RANKS, offsetof(RkReport, moving), true},
    {NULL},
};

static json_t *stacks_to_json(const GPtrArray *stacks)
{
    json_t *list = json_array();
    RK_FOREACH (const RkStack, stack, stacks) {
        json_t *object = rk_fields_to_json(stack_fields, stack);
        if (stack->gpu.kernel) {
            json_object_set_new(object, "gpu", rk_fields_to_json(rk_gpu_fields, &stack->gpu));
        }
        json_object_set_new(object, "frames", rk_array_to_json(rk_frame_fields, stack->frames));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *parties_to_json(const GPtrArray *parties)
{
    json_t *list = json_array();
    RK_FOREACH (const RkParty, party, parties) {
        json_t *object = rk_fields_to_json(party_fields, party);
        g_autoptr(json_t) place = rk_fields_to_json(rk_frame_fields, &party->place);
        json_object_update(object, place);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *verdict_to_json(const RkVerdict *verdict)
{
    if (!verdict) {
        return json_null();
    }
    json_t *object = rk_fields_to_json(verdict_fields, verdict);
    if (verdict->cause) {
        json_object_set_new(object, "cause", rk_cause_to_json(verdict->cause));
    }
    json_object_set_new(object, "culprits", parties_to_json(verdict->culprits));
    json_object_set_new(object, "details", parties_to_json(verdict->details));
    return object;
}

static json_t *labels_to_json(const RkLabels *labels, const RkField *fields)
{
    json_t *list = json_array();
    RK_FOREACH (const RkLabel, label, labels->items) {
        json_array_append_new(list, rk_fields_to_json(fields, label));
    }
    return list;
}

static json_t *hosts_to_json(const RkLabels *hosts)
{
    json_t *object = json_object();
    RK_FOREACH (const RkLabel, host, hosts->items) {
        json_object_set_new(object, host->text, rk_json_from_ranks(host->ranks));
    }
    return object;
}

static json_t *failures_to_json(const GArray *failures)
{
    json_t *list = json_array();
    for (size_t i = 0; i < failures->len; i++) {
        const RkFailure *failure = &g_array_index(failures, RkFailure, i);
        json_t *object = rk_fields_to_json(rk_failure_schema.fields, failure);
        if (json_object_size(json_object_get(object, "ending")) == 0) {
            json_object_del(object, "ending");
        }
        if (failure->has_address && !failure->address) {
            json_object_set_new(object, "address", json_string("0x0"));
        }
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *sampling_to_json(const RkReport *report)
{
    json_t *object = rk_fields_to_json(sampling_fields, report);
    g_autoptr(RkRankSet) stuck = rk_report_ranks_read(report);
    rk_rank_set_remove_all(stuck, report->moving);
    json_object_set_new(object, "stuck", rk_json_from_ranks(stuck));
    return object;
}

json_t *rk_report_to_json(const RkReport *report)
{
    json_t *json = json_pack("{s:s, s:i}", "format", FORMAT_NAME, "version", FORMAT_VERSION);
    g_autoptr(json_t) fields = rk_fields_to_json(report_fields, report);
    json_object_update(json, fields);
    json_object_set_new(json, "verdict", verdict_to_json(report->verdict));
    if (report->is_comparison) {
        json_object_set_new(json, "difference", rk_difference_to_json(&report->difference));
    }
    if (report->failures->len) {
        json_object_set_new(json, "failures", failures_to_json(report->failures));
    }
    if (report->variables->len) {
        json_object_set_new(json, "variables", rk_frame_variables_to_json(report->variables));
    }
    if (report->clues->len) {
        json_object_set_new(json, "clues", rk_clue_list_to_json(report->clues));
    }
    if (report->memory->len) {
        json_object_set_new(json, "memory", rk_array_to_json(memory_fields, report->memory));
    }
    if (report->samples > 1) {
        json_object_set_new(json, "sampling", sampling_to_json(report));
    }
    if (report->pending->len || report->waits->len) {
        json_object_set_new(json, "pending", rk_array_to_json(rk_pending_fields, report->pending));
        json_object_set_new(json, "waits", rk_array_to_json(rk_wait_edge_fields, report->waits));
    }
    if (report->envelopes->len) {
        json_object_set_new(json, "envelopes", rk_envelopes_to_json(report->envelopes));
    }
    if (report->collectives->items->len) {
        json_object_set_new(json, "collectives",
                            labels_to_json(report->collectives, collective_fields));
    }
    if (report->thread_waits->items->len) {
        json_object_set_new(json, "thread_waits", rk_thread_waits_to_json(report->thread_waits));
    }
    if (report->chains->len) {
        json_object_set_new(json, "chains", rk_chains_to_json(report->chains));
    }
    json_object_set_new(json, "hosts", hosts_to_json(report->hosts));
    json_object_set_new(json, "stacks", stacks_to_json(report->stacks));
    if (report->tasks->len) {
        json_object_set_new(json, "tasks", stacks_to_json(report->tasks));
    }
    json_object_set_new(json, "findings", rk_findings_to_json(report->findings));
    if (report->checker) {
        json_object_set_new(json, "noise", rk_findings_to_json(report->noise));
    }
    if (report->histories->len) {
        json_object_set_new(json, "memory_histories",
                            rk_memory_histories_to_json(report->histories));
    }
    if (report->subject) {
        json_object_set_new(json, "modules", rk_array_to_json(rk_build_fields, report->builds));
        json_object_set_new(json, "facts", rk_array_to_json(rk_fact_fields, report->facts));
    }
    json_object_set_new(json, "unreached", labels_to_json(report->unreached, unreached_fields));
    json_object_set_new(json, "notes", labels_to_json(report->notes, note_fields));
    return json;
}

static bool read_stack(const json_t *json, void *report, GError **error)
{
    g_autoptr(RkStack) stack = rk_stack_new();
    const json_t *gpu = json_object_get(json, "gpu");
    if (!rk_fields_from_json(stack_fields, json, stack, error) ||
        (gpu && !rk_fields_from_json(rk_gpu_fields, gpu, &stack->gpu, error)) ||
        !rk_array_from_json(rk_frame_fields, json, "frames", stack->frames, error)) {
        return false;
    }
    rk_frames_limit_depth(stack->frames);
    stack->gpu.host_frames = MIN(stack->gpu.host_frames, stack->frames->len);
    rk_report_add_stack(report, g_steal_pointer(&stack));
    return true;
}

// Equal entries were merged before they were saved, and a search for them would be quadratic.
static bool read_party(const json_t *json, RkVerdict *verdict, bool is_culprit, GError **error)
{
    RkParty party = {.text = rk_text_intern("")};
    if (!rk_fields_from_json(party_fields, json, &party, error) ||
        !rk_fields_from_json(rk_frame_fields, json, &party.place, error)) {
        rk_rank_set_free(party.ranks);
        return false;
    }
    party.text = is_culprit ? NULL : party.text;
    party.place.repeats = party.place.period = 0;
    g_ptr_array_add(is_culprit ? verdict->culprits : verdict->details,
                    g_memdup2(&party, sizeof party));
    return true;
}

static bool read_culprit(const json_t *json, void *verdict, GError **error)
{
    return read_party(json, verdict, true, error);
}

static bool read_detail(const json_t *json, void *verdict, GError **error)
{
    return read_party(json, verdict, false, error);
}

static bool read_cause(const json_t *json, RkVerdict *verdict, GError **error)
{
    if (!json || json_is_null(json)) {
        return true;
    }
    verdict->cause = rk_cause_from_json(json, error);
    return verdict->cause != NULL;
}

static bool read_verdict(const json_t *json, RkReport *report, GError **error)
{
    if (!json || json_is_null(json)) {
        return true;
    }
    report->verdict = rk_verdict_new(RK_VERDICT_NONE, RK_CERTAINTY_UNKNOWN, "%s", "");
    if (rk_fields_from_json(verdict_fields, json, report->verdict, error) &&
        read_cause(json_object_get(json, "cause"), report->verdict, error) &&
        rk_json_read_list(json, "culprits", read_culprit, report->verdict, error) &&
        rk_json_read_list(json, "details", read_detail, report->verdict, error)) {
        return true;
    }
    g_prefix_error(error, "verdict: ");
    return false;
}

static bool read_label(const json_t *json, const RkField *fields, RkLabels *labels, GError **error)
{
    RkLabel label = {0};
    bool ok = rk_fields_from_json(fields, json, &label, error);
    if (ok) {
        rk_labels_add_copy(labels, &label);
    }
    rk_rank_set_free(label.ranks);
    return ok;
}

static bool read_unreached(const json_t *json, void *labels, GError **error)
{
    return read_label(json, unreached_fields, labels, error);
}

static bool read_collective(const json_t *json, void *labels, GError **error)
{
    return read_label(json, collective_fields, labels, error);
}

static bool read_note(const json_t *json, void *labels, GError **error)
{
    return read_label(json, note_fields, labels, error);
}

static bool read_failure(const json_t *json, void *failures, GError **error)
{
    RkFailure failure = {.has_address = json_object_get(json, "address") != NULL};
    if (!rk_fields_from_json(rk_failure_schema.fields, json, &failure, error)) {
        return false;
    }
    if (failure.rank >= RK_MAX_RANKS) {
        return rk_fail(error, RK_ERROR_FORMAT, "there is no rank %u", failure.rank);
    }
    g_array_append_val(failures, failure);
    return true;
}

static bool read_hosts(json_t *json, RkLabels *hosts, GError **error)
{
    const char *host;
    json_t *value;
    json_object_foreach (json, host, value) {
        const char *text = json_string_value(value);
        g_autoptr(RkRankSet) ranks = text ? rk_rank_set_parse(text, RK_MAX_RANKS, NULL) : NULL;
        if (!ranks) {
            return rk_fail(error, RK_ERROR_FORMAT, "hosts: \"%.60s\" has no set of ranks", host);
        }
        rk_labels_add(hosts, ranks, NULL, host);
    }
    return true;
}

static bool check_format(const json_t *json, GError **error)
{
    if (g_strcmp0(json_string_value(json_object_get(json, "format")), FORMAT_NAME) != 0) {
        return rk_fail(error, RK_ERROR_FORMAT, "it lacks \"format\": \"" FORMAT_NAME "\"");
    }
    json_int_t version = json_integer_value(json_object_get(json, "version"));
    if (version > FORMAT_VERSION) {
        return rk_fail(error, RK_ERROR_FORMAT,
                       "it has format version %" JSON_INTEGER_FORMAT
                       ", and this Rankle reads up to %d; use a newer Rankle",
                       version, FORMAT_VERSION);
    }
    return version >= 1 || rk_fail(error, RK_ERROR_FORMAT,
                                   "it lacks a \"version\" such as 1, without quotes or a point");
}

typedef struct {
    const char *key;
    size_t offset; // Of the member of RkReport that takes the elements; 0 for the report itself.
    RkJsonReader read;
    const RkField *fields; // In place of @read, for a GArray of plain structs.
} List;

static const List lists[] = {
    {"stacks", 0, read_stack},
    {"tasks", 0, read_stack},
    {"failures", offsetof(RkReport, failures), read_failure},
    {"clues", offsetof(RkReport, clues), rk_clue_read},
    {"memory", offsetof(RkReport, memory), .fields = memory_fields},
    {"variables", offsetof(RkReport, variables), rk_frame_variables_read},
    {"envelopes", offsetof(RkReport, envelopes), rk_envelope_read},
    {"collectives", offsetof(RkReport, collectives), read_collective},
    {"pending", offsetof(RkReport, pending), .fields = rk_pending_fields},
    {"waits", offsetof(RkReport, waits), .fields = rk_wait_edge_fields},
    {"findings", offsetof(RkReport, findings), rk_finding_read},
    {"noise", offsetof(RkReport, noise), rk_finding_read},
    {"memory_histories", offsetof(RkReport, histories), rk_memory_history_read},
    {"modules", offsetof(RkReport, builds), .fields = rk_build_fields},
    {"facts", offsetof(RkReport, facts), .fields = rk_fact_fields},
    {"thread_waits", offsetof(RkReport, thread_waits), rk_thread_waits_read},
    {"chains", offsetof(RkReport, chains), rk_chain_read},
    {"unreached", offsetof(RkReport, unreached), read_unreached},
    {"notes", offsetof(RkReport, notes), read_note},
};

typedef struct {
    RkReport *report;
    const List *list;
} ListTarget;

static bool read_element(const json_t *json, void *data, GError **error)
{
    const ListTarget *target = data;
    const List *list = target->list;
    void *into = list->offset ? *(void **)((char *)target->report + list->offset) : target->report;
    if (list->read) {
        return list->read(json, into, error);
    }
    GArray *array = into;
    size_t offset = (size_t)array->len * g_array_get_element_size(array);
    return rk_fields_from_json(list->fields, json,
                               g_array_set_size(array, array->len + 1)->data + offset, error);
}

static const List *find_list(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (g_str_equal(key, lists[i].key)) {
            return &lists[i];
        }
    }
    return NULL;
}

bool rk_report_read_element(RkReport *report, const char *key, const json_t *element,
                            GError **error)
{
    const List *list = find_list(key);
    return !list || read_element(element, &(ListTarget){report, list}, error);
}

void rk_report_forget_list(RkReport *report, const char *key)
{
    const List *list = find_list(key);
    if (list && list->offset) {
        g_autoptr(RkReport) empty = rk_report_new();
        void *old = G_STRUCT_MEMBER(void *, report, list->offset);
        G_STRUCT_MEMBER(void *, report, list->offset) =
            G_STRUCT_MEMBER(void *, empty, list->offset);
        G_STRUCT_MEMBER(void *, empty, list->offset) = old;
    } else if (list) {
        GPtrArray *stacks = g_str_equal(key, "tasks") ? report->tasks : report->stacks;
        RK_FOREACH (const RkStack, stack, stacks) {
            g_hash_table_remove(report->stack_index, stack);
        }
        g_ptr_array_set_size(stacks, 0);
    }
}

bool rk_report_read_json(RkReport *report, const json_t *json, GError **error)
{
    const json_t *sampling = json_object_get(json, "sampling");
    bool ok =
        check_format(json, error) && rk_fields_from_json(report_fields, json, report, error) &&
        (!sampling || rk_fields_from_json(sampling_fields, sampling, report, error)) &&
        read_verdict(json_object_get(json, "verdict"), report, error) &&
        rk_difference_from_json(json_object_get(json, "difference"), &report->difference, error) &&
        read_hosts(json_object_get(json, "hosts"), report->hosts, error);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(lists); i++) {
        ok = rk_json_read_list(json, lists[i].key, read_element, &(ListTarget){report, &lists[i]},
                               error);
    }
    report->is_comparison = json_object_get(json, "difference") != NULL;
    return ok;
}

RkReport *rk_report_from_json(const json_t *json, GError **error)
{
    g_autoptr(RkReport) report = rk_report_new();
    return rk_report_read_json(report, json, error) ? g_steal_pointer(&report) : NULL;
}
