#include "front_end/render/failure_facts_text.h"

#include "common/base/text.h"
#include "front_end/render/gpu_error_text.h"
#include "front_end/render/position_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void append_place(GString *text, const RkFrame *place)
{
    g_autofree char *where = place ? rk_place_phrase(place) : NULL;
    g_string_append(text, where ? where : "");
}

static void add_detail(RkCauseWords *words, uint32_t rank, const char *text, const RkFrame *place)
{
    g_autoptr(RkRankSet) ranks = rk_rank_set_new_single(rank);
    if (place && (place->line || place->function)) {
        rk_verdict_add_detail(words->verdict, ranks, text, place);
    }
}

// "MPI_Send failed with MPI_ERR_COUNT: ", or nothing if MPI gave no class.
static void append_error(GString *text, const RkFailureFacts *facts, const char *separator)
{
    if (facts->error_class || facts->returned) {
        g_string_append_printf(text, "%s %s %s", facts->call,
                               facts->returned ? "returned" : "failed with",
                               facts->error_class ? facts->error_class : "an error");
        append_place(text, facts->place);
        g_string_append(text, separator);
    }
}

static void append_message(GString *text, const RkFailureFacts *facts)
{
    if (facts->message) {
        g_string_append_printf(text, " (\"%s\")", facts->message);
    }
}

static void word_mpi_error(const RkFailureFacts *facts, RkCauseWords *words)
{
    append_error(words->sentence, facts, "");
    append_message(words->sentence, facts);
}

static void word_overflow(const RkFailureFacts *facts, RkCauseWords *words)
{
    int64_t value = strtoll(facts->value, NULL, 10);
    g_string_append(words->sentence, ", which looks like an int that overflowed");
    if (value >= INT32_MIN) {
        g_string_append_printf(words->sentence, " (%" PRIu32 " would wrap to it)", (uint32_t)value);
    }
    words->advice = strstr(facts->argument, "count")
                        ? "An int holds at most 2147483647. Send the data in parts, count it in a "
                          "larger datatype, or use MPI 4's calls with large counts."
                        : "An int holds at most 2147483647. Compute the value in 64 bits.";
}

static void word_handle_flaw(const RkFailureFacts *facts, RkCauseWords *words)
{
    bool is_freed = facts->flaw == RK_FLAW_FREED;
    g_string_append(words->sentence, is_freed ? ", which was freed" : ", which was made");
    append_place(words->sentence, facts->related_place);
    if (!is_freed) {
        g_string_append(words->sentence, " but never committed");
        words->advice = "Call MPI_Type_commit before the datatype is used.";
    }
    add_detail(words, facts->rank, is_freed ? "freed the handle here" : "made the datatype here",
               facts->related_place);
}

static void word_bad_argument(const RkFailureFacts *facts, RkCauseWords *words)
{
    GString *text = words->sentence;
    append_error(text, facts, ": ");
    const char *quote = rk_text_matches(facts->argument, "filename datarep") ? "\"" : "";
    g_string_append_printf(text, "%s %s%s%s is %s%s%s", text->len ? "its argument" : "the argument",
                           facts->argument, text->len ? "" : " of ", text->len ? "" : facts->call,
                           quote, facts->value, quote);
    switch (facts->flaw) {
    case RK_FLAW_NEGATIVE:
        g_string_append(text, ", and may not be negative");
        break;
    case RK_FLAW_OVERFLOWED:
        word_overflow(facts, words);
        break;
    case RK_FLAW_OUT_OF_RANGE:
        if (facts->communicator_size > 0) {
            g_string_append_printf(text, ", but the ranks of %s are 0 to %" PRId64,
                                   facts->communicator ? facts->communicator : "its communicator",
                                   facts->communicator_size - 1);
        }
        break;
    case RK_FLAW_FREED:
    case RK_FLAW_UNCOMMITTED:
        word_handle_flaw(facts, words);
        break;
    case RK_FLAW_NO_HANDLE:
        g_string_append(text, ", which is no handle of that type");
        words->advice = "Look for a variable that was never set, or arguments in the wrong order.";
        break;
    case RK_FLAW_ALIASED:
        g_string_append(text, ", the same as recvbuf");
        words->advice = "To use one buffer for both, pass MPI_IN_PLACE.";
        break;
    case RK_FLAW_NULL:
        break;
    default:
        if (facts->datatype) {
            g_string_append_printf(text, ", with the datatype %s", facts->datatype);
        }
        append_message(text, facts);
    }
}

// Returns "20 MPI_INT", with the bytes where the names alone do not compare the two sides.
static char *describe_size(const RkTransfer *side, const RkTransfer *other)
{
    GString *text = g_string_new(NULL);
    if (side->count >= 0) {
        g_string_printf(text, "%" PRId64 " %s", side->count,
                        side->datatype ? side->datatype : "of a derived datatype");
    }
    if (side->bytes >= 0 && (!side->datatype || (other && other->datatype != side->datatype))) {
        g_string_append_printf(text, text->len ? " (%" PRId64 " bytes)" : "%" PRId64 " bytes",
                               side->bytes);
    }
    return g_string_free(text, false);
}

static void word_truncation(const RkCause *cause, RkCauseWords *words)
{
    const RkFailureFacts *facts = cause->facts;
    const RkTransfer *receive = facts->receive, *send = facts->send;
    GString *text = words->sentence;
    g_autofree char *room = receive ? describe_size(receive, send) : NULL;
    append_error(text, facts, ": ");
    words->advice = "A receive must have room for the whole message, and the ranks of a collective "
                    "must agree on its size.";
    if (!send || !receive) {
        g_string_append_printf(text,
                               "a message was longer than %s%s. Rankle cannot tell who sent it",
                               room ? "the receive's " : "its receive", room ? room : "");
        return;
    }
    g_autofree char *sent = describe_size(send, receive);
    g_string_append_printf(text, "a message was truncated, since rank %u sent %s with %s",
                           send->rank, sent, send->call);
    append_place(text, &send->place);
    bool is_own_call = receive->call == facts->call;
    g_string_append_printf(text, ", but %s%s", is_own_call ? "the receive" : "the ",
                           is_own_call ? "" : receive->call);
    append_place(text, is_own_call ? NULL : &receive->place);
    g_string_append_printf(text, " has room for %s", room);
    if (cause->certainty != RK_CERTAINTY_PROVEN) {
        g_string_append(text, ". Other messages were too long as well, and it may be one of those");
    }
    add_detail(words, send->rank, rk_text_intern_printf("sent %s with %s", sent, send->call),
               &send->place);
    if (!is_own_call) {
        add_detail(words, receive->rank,
                   rk_text_intern_printf("posted %s for %s", receive->call, room), &receive->place);
    }
}

static void word_bad_buffer(const RkCause *cause, RkCauseWords *words)
{
    const RkFailureFacts *facts = cause->facts;
    GString *text = words->sentence;
    g_string_append_printf(
        text, "%sthe argument %s of ",
        cause->certainty == RK_CERTAINTY_PROVEN ? "" : "the likely cause: ", facts->argument);
    if (cause->culprits) {
        g_string_append_printf(text, "rank %u's ", facts->rank);
    }
    g_string_append(text, facts->call);
    append_place(text, facts->place);
    g_string_append_printf(text, " is %s, ", facts->value);
    if (facts->flaw == RK_FLAW_NULL) {
        g_string_append_printf(text, "a null pointer in place of a buffer of %" PRId64 " bytes",
                               facts->bytes);
    } else if (facts->mapped_bytes == 0) {
        g_string_append_printf(text, "where the call needs a buffer of %" PRId64 " bytes, but %s",
                               facts->bytes,
                               facts->flaw == RK_FLAW_INACCESSIBLE ? "that memory is protected"
                                                                   : "no memory is mapped");
    } else {
        g_string_append_printf(text,
                               "where the call needs a buffer of %" PRId64
                               " bytes, but the memory ends after %" PRId64,
                               facts->bytes, facts->mapped_bytes);
    }
    words->advice = "Check the buffer's allocation against the count and the datatype, and that it "
                    "is not freed before the operation completes.";
    add_detail(words, facts->rank,
               rk_text_intern_printf("passed the buffer %s to %s", facts->value, facts->call),
               facts->place);
}

static const struct {
    const char *type, *plural, *advice;
} handle_words[] = {
    {"MPI_Comm", "communicators", "Free each communicator with MPI_Comm_free, or reuse one."},
    {"MPI_Datatype", "datatypes", "Free each datatype with MPI_Type_free, or reuse one."},
    {"MPI_Group", "groups", "Free each group with MPI_Group_free."},
    {"MPI_Win", "windows", "Free each window with MPI_Win_free, or reuse one."},
    {"MPI_File", "files", "Close each file with MPI_File_close."},
    {"MPI_Request", "requests", "Complete each request with a wait or a test, or free it."},
};

static void word_handles(const RkFailureFacts *facts, RkCauseWords *words)
{
    GString *text = words->sentence;
    const char *plural = "handles";
    for (size_t i = 0; i < G_N_ELEMENTS(handle_words); i++) {
        if (g_strcmp0(facts->handles, handle_words[i].type) == 0) {
            plural = handle_words[i].plural;
            words->advice = handle_words[i].advice;
        }
    }
    if (facts->error_class) {
        word_mpi_error(facts, words);
        g_string_append(text, ". ");
    }
    g_string_append_printf(text, "MPI has likely run out of %s: %" PRId64 " are alive", plural,
                           facts->alive);
    for (size_t i = 0; facts->sources && i < facts->sources->len; i++) {
        const RkHandleSource *source = facts->sources->pdata[i];
        if (i == 0) {
            g_string_append(text, source->count == facts->alive ? ", all made" : ", most made");
            append_place(text, &source->place);
        }
        add_detail(
            words, facts->rank,
            rk_text_intern_printf("made %" PRId64 " of the living %s here", source->count, plural),
            &source->place);
    }
}

static void word_untimely_call(const RkCause *cause, RkCauseWords *words)
{
    const RkFailureFacts *facts = cause->facts;
    if (cause->kind == RK_CAUSE_BEFORE_INIT) {
        g_string_printf(words->sentence, "%s was called before MPI_Init", facts->call);
        words->advice = "Call MPI_Init first. A global object's constructor runs before main.";
        return;
    }
    g_string_printf(words->sentence, "%s was called after MPI_Finalize%s", facts->call,
                    facts->related_place ? ", which was called" : "");
    append_place(words->sentence, facts->related_place);
    words->advice = "Call MPI_Finalize last. Destructors and exit handlers may run after it.";
    add_detail(words, facts->rank, "called MPI_Finalize here", facts->related_place);
}

static void word_mapped_file(const RkCause *cause, RkCauseWords *words)
{
    const RkFailureFacts *facts = cause->facts;
    g_autofree char *capacity = rk_text_bytes(facts->file_system_bytes);
    if (cause->kind == RK_CAUSE_FILE_SYSTEM_FULL) {
        g_string_printf(words->sentence,
                        "the file system %s is full, at %s, and the address lies in the file %s",
                        facts->mount_point, capacity, facts->path);
        words->advice = g_strcmp0(facts->mount_point, "/dev/shm") == 0
                            ? "MPI keeps its shared memory there. Make it larger, as with a "
                              "container's --shm-size, or remove what earlier jobs have left in it."
                            : "Make room there, or put the file elsewhere.";
        return;
    }
    g_string_printf(words->sentence, "the address is byte %" PRId64 " of the mapped file %s",
                    facts->offset, facts->path);
    if (cause->kind == RK_CAUSE_FILE_TOO_SHORT) {
        g_string_append_printf(words->sentence, ", which has only %" PRId64 " bytes",
                               facts->file_bytes);
        words->advice = "The file was truncated, or was never as long as its mapping.";
    } else {
        words->advice = "Rankle cannot tell whether the file was too short, its file system or a "
                        "quota was full, or the device failed.";
    }
}

void rk_failure_facts_word(const RkCause *cause, RkCauseWords *words)
{
    const RkFailureFacts *facts = cause->facts;
    GString *text = words->sentence;
    switch (cause->kind) {
    case RK_CAUSE_BAD_ARGUMENT:
        word_bad_argument(facts, words);
        break;
    case RK_CAUSE_TRUNCATED_MESSAGE:
        word_truncation(cause, words);
        break;
    case RK_CAUSE_BAD_BUFFER:
        word_bad_buffer(cause, words);
        break;
    case RK_CAUSE_HANDLES_EXHAUSTED:
        word_handles(facts, words);
        break;
    case RK_CAUSE_BEFORE_INIT:
    case RK_CAUSE_AFTER_FINALIZE:
        word_untimely_call(cause, words);
        break;
    case RK_CAUSE_SECOND_INIT:
        g_string_printf(text, "%s was called when MPI had been initialized already", facts->call);
        words->advice = "A library may have initialized it. Ask MPI_Initialized first.";
        break;
    case RK_CAUSE_FORTRAN_ERROR:
        g_string_printf(text, "the message is \"%s\"", facts->message);
        break;
    case RK_CAUSE_LIBC_ABORT:
        g_string_printf(text, "the C library says \"%s\"", facts->message);
        break;
    case RK_CAUSE_CXX_EXCEPTION:
        g_string_printf(text, "the exception is of type %s", facts->exception);
        if (facts->message) {
            g_string_append_printf(text, ", and says \"%s\"", facts->message);
        }
        break;
    case RK_CAUSE_FILE_SYSTEM_FULL:
    case RK_CAUSE_FILE_TOO_SHORT:
    case RK_CAUSE_MAPPED_FILE:
        word_mapped_file(cause, words);
        break;
    case RK_CAUSE_GPU_FAULT:
    case RK_CAUSE_GPU_OUT_OF_MEMORY:
    case RK_CAUSE_GPU_ERROR:
        rk_word_gpu_error(cause, words);
        break;
    default:
        word_mpi_error(facts, words);
    }
}
