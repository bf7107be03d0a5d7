#include "node/checkers/tally.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/heap_merge.h"
#include "node/checkers/noise.h"
#include "node/checkers/suppressions.h"
#include "node/symbols/names.h"
#include "node/symbols/source_text.h"

#include <string.h>

// Libraries are loaded at whole pages, so this much of an address is the same in every rank.
#define PAGE_OFFSET_MASK 0xfff

#define UNUSED_REMEDY                                                                              \
    "This may be harmless: the result was not seen to be used, and the optimiser may have "        \
    "computed it ahead of a test that guards it. Build the file with -O0 to tell."

#define NO_LINE_REMEDY                                                                             \
    "The compiler gave this operation no line, so the start of its function is shown. Build the "  \
    "file with -O0 to get the line."

enum {
    ORIGIN_FRAMES = 3,
    MAX_TRACES = 64,
    MAX_FRAMES = 512,
};

struct RkTally {
    GArray *findings;
    GHashTable *numbers; // From a key to the index of its finding.
    RkJudge *judge;
    RkSourceCache *sources;
};

RkTally *rk_tally_new(void)
{
    RkTally tally = {rk_findings_new(),
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), rk_judge_new(),
                     rk_source_cache_new()};
    return g_memdup2(&tally, sizeof tally);
}

void rk_tally_free(RkTally *tally)
{
    g_array_unref(tally->findings);
    g_hash_table_unref(tally->numbers);
    rk_judge_free(tally->judge);
    rk_source_cache_free(tally->sources);
    g_free(tally);
}

static char *name_place(const RkFrame *place)
{
    if (!place) {
        return g_strdup("");
    }
    const char *module = place->module ? rk_text_basename(place->module) : "";
    return place->file && place->line ? g_strdup_printf("%s:%u", place->file, place->line)
           : place->function
               ? g_strdup_printf("%s %s", module, place->function)
               : g_strdup_printf("%s %x", module, (unsigned)(place->address & PAGE_OFFSET_MASK));
}

static char *make_key(const RkDefect *defect, const char *noise, const RkFrame *place,
                      const RkFrame *other_place)
{
    g_autofree char *name = name_place(place);
    g_autofree char *other = other_place ? name_place(other_place) : NULL;
    // A place without a line, such as libffi, may make any call. gpu-api's messages begin with it.
    const char *message = defect->message->str;
    bool is_vague = g_str_equal(defect->tool, "gpu-api") && defect->class != RK_DEFECT_LEAK &&
                    !(place && place->line);
    g_autofree char *call = g_strndup(message, is_vague ? strcspn(message, " ") : 0);
    return g_strjoin("\n", defect->tool, defect->kind, noise ? noise : "", call, name, other, NULL);
}

static RkFrame keep_frame(RkFrame frame)
{
    const char *name = frame.function;
    if (name) {
        frame.function = strchr(name, '(') ? rk_name_from_signature(name)
                                           : rk_name_from_symbol(name, false, &frame.language);
        frame.address = 0;
    }
    // GCC's sanitizers give a file as the compiler was given it.
    if (frame.file && !g_path_is_absolute(frame.file) &&
        rk_path_test(frame.file, G_FILE_TEST_EXISTS)) {
        g_autofree char *path = g_canonicalize_filename(frame.file, NULL);
        frame.file = rk_text_intern(path);
    }
    frame.module = frame.module ? rk_text_intern(rk_text_basename(frame.module)) : NULL;
    return frame;
}

static RkFindingStack keep_trace(RkTally *tally, const RkLogStack *stack, const RkFrame *place,
                                 int64_t written_us)
{
    RkFindingStack trace = {rk_text_intern(stack->role), rk_text_intern(stack->label),
                            rk_frames_new()};
    // A marker stands for the outer frames of a very deep stack. The place is always kept.
    size_t n_kept = MAX(MAX_FRAMES, place ? place - rk_frames_at(stack->frames, 0) + 1 : 0);
    if (stack->frames->len > n_kept) {
        g_array_append_vals(trace.frames, &(RkFrame){.omitted = stack->frames->len - n_kept}, 1);
    }
    for (size_t depth = MIN(stack->frames->len, n_kept); depth-- > 0;) {
        RkFrame frame = keep_frame(*rk_frames_at(stack->frames, depth));
        if (rk_frames_at(stack->frames, depth) == place) {
            rk_source_cache_fill(tally->sources, &frame, 0, written_us);
            trace.place = frame;
        }
        g_array_append_val(trace.frames, frame);
    }
    return trace;
}

static GArray *keep_traces(RkTally *tally, const RkDefect *defect, const RkOwnership *owners,
                           int64_t written_us)
{
    GArray *traces = rk_traces_new();
    for (size_t i = 0; i < defect->stacks->len; i++) {
        RkFindingStack trace =
            keep_trace(tally, defect->stacks->pdata[i], owners[i].place, written_us);
        g_array_append_val(traces, trace);
    }
    return traces;
}

// All uses of one unset value are one finding. Its origin has the callers too, since many values
// may come from one wrapper of malloc(); those with such a name do not count towards the limit.
// Returns NULL if the defect has no origin.
static char *make_key_of_origin(const RkDefect *defect, const RkOwnership *owners)
{
    for (size_t i = 1; defect->class == RK_DEFECT_UNDEFINED && i < defect->stacks->len; i++) {
        const RkLogStack *stack = defect->stacks->pdata[i];
        if (owners[i].place && rk_text_matches(stack->role, "origin")) {
            GString *key = g_string_new("origin");
            // All variables of a frame have the same origin, so there each line is a finding.
            if (strstr(stack->label, "stack allocation")) {
                g_autofree char *use = name_place(owners[0].place);
                g_string_append_printf(key, "\n%s", use);
            }
            size_t first = owners[i].place - rk_frames_at(stack->frames, 0);
            for (size_t at = first, n_counted = 0;
                 at < stack->frames->len && n_counted < ORIGIN_FRAMES; at++) {
                const RkFrame *frame = rk_frames_at(stack->frames, at);
                g_autofree char *name = name_place(frame);
                g_string_append_printf(key, "\n%s", name);
                n_counted += !(frame->function && strcasestr(frame->function, "alloc"));
            }
            return g_string_free(key, false);
        }
    }
    return NULL;
}

// Takes @use, a further place where the unset value of a finding with these @traces is used.
static void add_use(GArray *traces, RkFindingStack use)
{
    use.label = rk_text_intern("The value is also used at");
    bool is_wanted = traces->len < MAX_TRACES;
    RK_FOREACH_VALUE (const RkFindingStack, trace, traces) {
        is_wanted &= trace->role || !rk_frame_same_place(&trace->place, &use.place);
    }
    if (is_wanted) {
        g_array_append_val(traces, use);
    } else {
        g_array_unref(use.frames);
    }
}

// Returns the places of a race's other accesses.
static GPtrArray *list_other_accesses(const RkDefect *defect, const RkOwnership *owners)
{
    GPtrArray *places = g_ptr_array_new();
    for (size_t i = 1; defect->class == RK_DEFECT_RACE && i < defect->stacks->len; i++) {
        if (owners[i].place &&
            rk_text_matches(((RkLogStack *)defect->stacks->pdata[i])->role, "access")) {
            g_ptr_array_add(places, (gpointer)owners[i].place);
        }
    }
    return places;
}

// Returns the index of the stack that has the place. In a library's kernel, such as Thrust's or
// PyTorch's, only the launch tells one mistake from another.
static size_t choose_stack(const RkDefect *defect, const RkOwnership *owners)
{
    bool wants_launch = !owners->has_line && defect->class != RK_DEFECT_RACE;
    for (size_t i = 1; wants_launch && i < defect->stacks->len; i++) {
        const RkLogStack *stack = defect->stacks->pdata[i];
        if (owners[i].has_line && g_strcmp0(stack->label, RK_LAUNCH_LABEL) == 0) {
            return i;
        }
    }
    return 0;
}

static void put_launch_first(GArray *traces, size_t index)
{
    RkFindingStack *first = rk_traces_at(traces, 0), *other = rk_traces_at(traces, index),
                   kernel = *first;
    *first = *other;
    first->label = NULL;
    *other = kernel;
    other->label = rk_text_intern("In the kernel");
}

// One occurrence whose result is used ends the doubt on a NaN.
static const char *choose_remedy(const RkFinding *finding, const RkDefect *defect)
{
    bool was_unused = !finding->traces || g_strcmp0(finding->remedy, UNUSED_REMEDY) == 0;
    return rk_text_intern(defect->may_be_unused && was_unused ? UNUSED_REMEDY
                          : defect->lacks_line                ? NO_LINE_REMEDY
                                                              : NULL);
}

guint rk_tally_add(RkTally *tally, const RkDefect *defect, uint32_t rank, int64_t written_us)
{
    g_autofree RkOwnership *owners = g_new(RkOwnership, defect->stacks->len);
    for (size_t i = 0; i < defect->stacks->len; i++) {
        owners[i] = rk_judge_stack(tally->judge, ((RkLogStack *)defect->stacks->pdata[i])->frames,
                                   defect->is_of_gpu);
    }
    const char *noise = rk_noise_source(defect, owners);
    size_t chosen = choose_stack(defect, owners);
    const RkFrame *place = owners[chosen].place;
    // Which of a race's two accesses is reported as the second is chance, so a race is also
    // identified by the pair of places.
    g_autoptr(GPtrArray) others = list_other_accesses(defect, owners);
    gpointer number = NULL;
    bool is_known = false;
    RK_FOREACH (const RkFrame, other, others) {
        g_autofree char *pair = make_key(defect, noise, place, other);
        is_known = is_known || g_hash_table_lookup_extended(tally->numbers, pair, NULL, &number);
    }
    char *origin = noise ? NULL : make_key_of_origin(defect, owners);
    bool has_origin = origin;
    g_autofree char *key = origin ? origin : make_key(defect, noise, place, NULL);
    if (!is_known && !g_hash_table_lookup_extended(tally->numbers, key, NULL, &number)) {
        RkFinding finding = {defect->tool, defect->kind, .ranks = rk_rank_set_new(),
                             .leak = defect->class == RK_DEFECT_LEAK ||
                                     defect->class == RK_DEFECT_GROWTH,
                             .noise = rk_text_intern(noise)};
        number = GUINT_TO_POINTER(tally->findings->len);
        g_array_append_val(tally->findings, finding);
        g_hash_table_insert(tally->numbers, g_steal_pointer(&key), number);
        RK_FOREACH (const RkFrame, other, others) {
            g_hash_table_insert(tally->numbers, make_key(defect, noise, other, place), number);
        }
    }
    RkFinding *finding = &g_array_index(tally->findings, RkFinding, GPOINTER_TO_UINT(number));
    finding->remedy = choose_remedy(finding, defect);
    // In a job's output a higher rank may come first. A defect that has a time is shown as it first
    // happened.
    if (!finding->traces || (defect->first_us ? defect->first_us < finding->first_us
                                              : rank < rk_rank_set_next(finding->ranks, 0))) {
        rk_schema_free(&rk_float_hit_schema, finding->arithmetic);
        finding->arithmetic = rk_schema_copy(&rk_float_hit_schema, defect->arithmetic);
        finding->first_us = defect->first_us;
        g_clear_pointer(&finding->traces, g_array_unref);
        finding->kind = defect->kind;
        finding->message = rk_text_intern(defect->message->str);
        finding->traces = keep_traces(tally, defect, owners, written_us);
        g_free(finding->heap);
        finding->heap = rk_schema_copy(&rk_heap_facts_schema, defect->heap);
        if (chosen) {
            put_launch_first(finding->traces, chosen);
        }
    } else if (has_origin) {
        add_use(finding->traces, keep_trace(tally, defect->stacks->pdata[0], place, written_us));
    }
    bool is_counted = defect->may_be_inherited && rk_rank_set_contains(finding->ranks, rank);
    rk_rank_set_add(finding->ranks, rank);
    rk_tally_repeat(tally, GPOINTER_TO_UINT(number), is_counted ? 0 : defect->count);
    return GPOINTER_TO_UINT(number);
}

void rk_tally_repeat(RkTally *tally, guint finding, int64_t count)
{
    int64_t *total = &g_array_index(tally->findings, RkFinding, finding).count;
    *total += CLAMP(count, 0, INT64_MAX - *total);
}

// The sort is stable, so the rest stay in the order in which they happened.
static int compare_findings(gconstpointer a, gconstpointer b)
{
    const RkFinding *x = a, *y = b;
    if (x->first_us != y->first_us) {
        return x->first_us < y->first_us ? -1 : 1;
    }
    return x->leak != y->leak ? x->leak - y->leak : rk_rank_set_compare(x->ranks, y->ranks);
}

void rk_tally_finish(RkTally *tally, const GPtrArray *suppressions, RkReport *report)
{
    rk_heap_findings_merge(tally->findings);
    g_array_sort(tally->findings, compare_findings);
    RK_FOREACH_VALUE (RkFinding, finding, tally->findings) {
        if (!finding->noise && suppressions && rk_suppressions_match(suppressions, finding)) {
            finding->noise = rk_text_intern("suppressed");
        }
        g_array_append_vals(finding->noise ? report->noise : report->findings, finding, 1);
        *finding = (RkFinding){0};
    }
}
