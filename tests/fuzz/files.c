/* files.c: the files that Rankle reads: its own, and those of other tools. */
#include "files.h"
#include "fuzz.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/dumps/dump_report.h"
#include "front_end/render/render.h"
#include "front_end/replay/log_file.h"
#include "front_end/storage/report_file.h"
#include "node/runtimes/device_stacks.h"
#include "node/runtimes/glue.h"
#include "node/target/core_file.h"

#include <string.h>

void fuzz_render(const RkReport *report)
{
    for (const char *const *name =
             (const char *[]){"text", "json", "dot", "folded", "html", "sarif", NULL};
         report && *name; name++) {
        g_free(rk_format_find(*name, NULL)->render(report, &(RkRenderOptions){.width = 80}));
    }
}

void fuzz_reports(const char *text, size_t size)
{
    fuzz_save(text, size);
    g_autofree char *copy = NULL;
    g_autoptr(RkReport) report =
        rk_report_file_read(FUZZ_FILE, "a", size % 2 ? &copy : NULL, NULL, NULL);
    fuzz_render(report);
}

void fuzz_glue(const char *bytes, size_t size)
{
    fuzz_save(bytes, size);
    g_setenv("RANKLE_GLUE", FUZZ_FILE, true);
    RkGlue *glue = rk_glue_new();
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkFrame));
    RkFrame frame = {rk_text_intern("solve<é>"), rk_text_intern("/a/b.c"),
                     rk_text_intern("libc.so")};
    rk_glue_mark(glue, g_array_append_val(frames, frame), NULL);
    rk_glue_free(glue);
}

void fuzz_cores(const char *bytes, size_t size)
{
    fuzz_save(bytes, size);
    G_GNUC_UNUSED g_autoptr(RkCore) core = rk_core_open(FUZZ_FILE, NULL);
}

void fuzz_dumps(const char *bytes, size_t size)
{
    fuzz_save(bytes, size);
    g_autoptr(RkCudaDump) dump = rk_cuda_dump_open(FUZZ_FILE, NULL);
    if (dump) {
        RkDeviceStacks stacks = rk_device_stacks_read(dump);
        rk_device_stacks_clear(&stacks);
    }
}

// The same dump stands for two ranks, beside one that has left none.
void fuzz_pickles(const char *bytes, size_t size)
{
    fuzz_save(bytes, size);
    (void)!symlink("rank0", FUZZ_FOLDER "/rank2");
    g_autoptr(GPtrArray) paths = RK_LIST(FUZZ_FILE, FUZZ_FOLDER "/rank2");
    g_autoptr(RkReport) report = rk_report_from_dumps(paths, NULL);
    fuzz_render(report && report->size <= FUZZ_MAX_RANKS ? report : NULL);
}

// A change to the input would only fail a checksum, so those are made to fit.
void fuzz_replays(const char *bytes, size_t size)
{
    g_autofree char *log = g_malloc0(size + RK_LOG_FIRST_RECORD);
    RkLogHeader *header = memcpy(log, bytes, size);
    header->checksum = rk_log_checksum(0, header, offsetof(RkLogHeader, checksum));
    header->length = rk_log_seal_length(header->length & RK_LOG_LENGTH_MASK);
    for (size_t at = RK_LOG_FIRST_RECORD; at + sizeof(RkLogRecord) <= size;) {
        RkLogRecord *record = (RkLogRecord *)(log + at);
        if (record->size > size - at - sizeof *record) {
            break;
        }
        record->checksum = rk_log_record_checksum(at, record->type, record + 1, record->size);
        at += rk_log_record_span(record->size);
    }
    (void)unlink(FUZZ_FILE);
    fuzz_save(log, size);
    G_GNUC_UNUSED g_autoptr(RkLogFile) file = rk_log_file_open(FUZZ_FILE, UINT64_MAX, NULL);
}
