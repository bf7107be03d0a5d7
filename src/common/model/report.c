#include "common/model/report.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

const RkEnum rk_job_outcome_enum = RK_OPEN_ENUM(
    JobOutcome, [RK_OUTCOME_NONE] = "", [RK_OUTCOME_RUNNING] = "running",
    [RK_OUTCOME_HANG] = "hang", [RK_OUTCOME_CRASH] = "crash", [RK_OUTCOME_KILLED] = "killed",
    [RK_OUTCOME_EXIT] = "exit", [RK_OUTCOME_FINISHED] = "finished");

const char *rk_report_date_now(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *text = g_date_time_format(now, "%FT%T%:z");
    return rk_text_intern(text);
}

RkReport *rk_report_new(void)
{
    RkReport *report = g_new(RkReport, 1);
    *report = (RkReport){
        .stacks = g_ptr_array_new_with_free_func((GDestroyNotify)rk_stack_free),
        .tasks = g_ptr_array_new_with_free_func((GDestroyNotify)rk_stack_free),
        .failures = g_array_new(false, true, sizeof(RkFailure)),
        .memory = g_array_new(false, true, sizeof(RkRankMemory)),
        .variables = g_array_new(false, true, sizeof(RkFrameVariables)),
        .clues = rk_clue_list_new(),
        .envelopes = g_array_new(false, true, sizeof(RkEnvelope)),
        .collectives = rk_labels_new(),
        .hosts = rk_labels_new(),
        .unreached = rk_labels_new(),
        .notes = rk_labels_new(),
        .thread_waits = rk_thread_waits_new(),
        .chains = rk_chains_new(),
        .pending = g_array_new(false, true, sizeof(RkPending)),
        .waits = rk_wait_edges_new(),
        .group_records = rk_rank_ledgers_new(),
        .findings = rk_findings_new(),
        .checked = rk_rank_set_new(),
        .noise = rk_findings_new(),
        .histories = rk_memory_histories_new(),
        .builds = g_array_new(false, true, sizeof(RkBuild)),
        .facts = g_array_new(false, true, sizeof(RkFact)),
        .samples = 1,
        .moving = rk_rank_set_new(),
        .stack_index = g_hash_table_new(rk_stack_hash, rk_stack_equal),
    };
    return report;
}

void rk_report_free(RkReport *report)
{
    if (!report) {
        return;
    }
    rk_verdict_free(report->verdict);
    g_hash_table_unref(report->stack_index);
    g_ptr_array_unref(report->stacks);
    g_ptr_array_unref(report->tasks);
    g_array_unref(report->failures);
    g_array_unref(report->memory);
    g_ptr_array_unref(report->clues);
    g_array_unref(report->variables);
    g_array_unref(report->envelopes);
    rk_labels_free(report->collectives);
    rk_labels_free(report->hosts);
    rk_labels_free(report->unreached);
    rk_labels_free(report->notes);
    rk_thread_waits_free(report->thread_waits);
    g_ptr_array_unref(report->chains);
    g_array_unref(report->pending);
    g_array_unref(report->waits);
    g_ptr_array_unref(report->group_records);
    g_array_unref(report->findings);
    rk_rank_set_free(report->checked);
    g_array_unref(report->noise);
    g_array_unref(report->histories);
    g_array_unref(report->builds);
    g_array_unref(report->facts);
    rk_rank_set_free(report->moving);
    rk_difference_clear(&report->difference);
    g_free(report);
}

void rk_report_add_stack(RkReport *report, RkStack *stack)
{
    RkStack *equal = g_hash_table_lookup(report->stack_index, stack);
    if (equal) {
        rk_stack_absorb(equal, stack);
        rk_stack_free(stack);
    } else {
        g_ptr_array_add(stack->task_state ? report->tasks : report->stacks, stack);
        g_hash_table_add(report->stack_index, stack);
    }
}

void rk_report_add_envelope(RkReport *report, const RkEnvelope *envelope)
{
    if (envelope->operation != RK_OPERATION_COLLECTIVE) {
        g_array_append_vals(report->envelopes, envelope, 1);
    } else if (envelope->communicator) {
        rk_labels_add_rank(report->collectives, envelope->rank,
                           rk_envelope_site(envelope->call, envelope->line),
                           envelope->communicator);
    }
}

void rk_report_merge(RkReport *report, const RkReport *part)
{
    report->size = MAX(report->size, part->size);
    report->launcher = report->launcher ? report->launcher : part->launcher;
    if (!report->origin.launch && (part->origin.launch || !report->origin.command)) {
        report->origin.launch = part->origin.launch;
        report->origin.command = part->origin.command;
    }
    report->samples = MAX(report->samples, part->samples);
    report->interval_us = MAX(report->interval_us, part->interval_us);
    RK_FOREACH (const RkStack, stack, part->stacks) {
        rk_report_add_stack(report, rk_stack_copy(stack));
    }
    RK_FOREACH (const RkStack, task, part->tasks) {
        rk_report_add_stack(report, rk_stack_copy(task));
    }
    rk_thread_waits_add_all(report->thread_waits, part->thread_waits);
    RK_FOREACH (const RkChain, chain, part->chains) {
        rk_chains_add(report->chains, chain);
    }
    g_array_append_vals(report->failures, part->failures->data, part->failures->len);
    RK_FOREACH (const RkClue, clue, part->clues) {
        rk_clue_add(report->clues, clue);
    }
    g_array_append_vals(report->memory, part->memory->data, part->memory->len);
    rk_frame_variables_merge(report->variables, part->variables);
    g_array_append_vals(report->envelopes, part->envelopes->data, part->envelopes->len);
    RK_FOREACH (const RkRankLedger, record, part->group_records) {
        g_ptr_array_add(report->group_records, rk_rank_ledger_share(record));
    }
    rk_labels_add_all(report->collectives, part->collectives);
    rk_labels_add_all(report->hosts, part->hosts);
    rk_labels_add_all(report->unreached, part->unreached);
    rk_labels_add_all(report->notes, part->notes);
    rk_rank_set_add_all(report->moving, part->moving);
}

static int compare_stacks(gconstpointer a, gconstpointer b)
{
    const RkStack *x = *(RkStack *const *)a, *y = *(RkStack *const *)b;
    int order = x->child - y->child;
    order = order ? order : rk_stack_is_main(y) - rk_stack_is_main(x);
    order = order ? order : rk_rank_set_compare(x->ranks, y->ranks);
    return order ? order : g_strcmp0(x->thread, y->thread);
}

static int compare_envelopes(gconstpointer a, gconstpointer b)
{
    uint32_t x = ((const RkEnvelope *)a)->rank, y = ((const RkEnvelope *)b)->rank;
    return (x > y) - (x < y);
}

static int compare_hosts(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(RkLabel *const *)a)->text, (*(RkLabel *const *)b)->text);
}

static int compare_lowest_ranks(gconstpointer a, gconstpointer b)
{
    uint32_t x = rk_rank_set_next((*(RkLabel *const *)a)->ranks, 0),
             y = rk_rank_set_next((*(RkLabel *const *)b)->ranks, 0);
    return (x > y) - (x < y);
}

void rk_report_sort(RkReport *report)
{
    g_ptr_array_sort(report->unreached->items, compare_lowest_ranks);
    g_ptr_array_sort(report->hosts->items, compare_hosts);
    g_array_sort(report->envelopes, compare_envelopes);
    g_ptr_array_sort(report->stacks, compare_stacks);
    g_ptr_array_sort(report->tasks, compare_stacks);
}

RkRankSet *rk_report_ranks_read(const RkReport *report)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new();
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (!stack->child && !stack->exception) {
            g_ptr_array_add(sets, stack->ranks);
        }
    }
    return rk_rank_set_join((const RkRankSet **)sets->pdata, sets->len);
}
