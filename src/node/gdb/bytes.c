#include "node/gdb/bytes.h"

#include "node/backend/gpu.h"
#include "node/target/memory.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    VALUE_BYTES = 1 << 16, // gdb's max-value-size.
};

void rk_gdb_append_digits(GString *text, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; size-- > 0; byte++) {
        g_string_append_c(text, digits[*byte / 16]);
        g_string_append_c(text, digits[*byte % 16]);
    }
}

bool rk_gdb_parse_memory(const json_t *result, void *bytes, size_t size)
{
    const char *digits =
        rk_mi_text(json_array_get(json_object_get(result, "memory"), 0), "contents");
    bool is_whole = digits && strlen(digits) == 2 * size;
    for (size_t i = 0; is_whole && i < size; i++) {
        ((uint8_t *)bytes)[i] =
            16 * g_ascii_xdigit_value(digits[2 * i]) + g_ascii_xdigit_value(digits[2 * i + 1]);
    }
    return is_whole;
}

bool rk_inferior_read_through_gdb(RkInferior *inferior, uint64_t address, void *bytes, size_t size)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *arguments = g_strdup_printf("%" PRIu64 " %zu", address, size);
    const RkMiCall *call = rk_inferior_send(inferior, batch, "-data-read-memory-bytes", arguments);
    rk_mi_batch_await(batch);
    return rk_gdb_parse_memory(call->result, bytes, size);
}

// Much of a core comes a hundred times as fast through a file as in GDB/MI's digits.
static bool read_through_file(RkInferior *inferior, uint64_t address, void *bytes, size_t size)
{
    int fd = memfd_create("rankle-bytes", MFD_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_console(
        inferior, batch, "dump binary memory /proc/%d/fd/%d %#" PRIx64 " %#" PRIx64, getpid(), fd,
        address, address + size);
    rk_mi_batch_await(batch);
    bool is_whole = !call->error && pread(fd, bytes, size, 0) == (ssize_t)size;
    close(fd);
    return is_whole;
}

// Only an expression can name one of cuda-gdb's address spaces.
static bool read_space(RkInferior *inferior, const char *space, uint64_t address, uint8_t *bytes,
                       size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t end = MIN(size, done + VALUE_BYTES);
        g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
        const RkMiCall *call =
            rk_inferior_console(inferior, batch,
                                "with print elements unlimited -- with print repeats unlimited -- "
                                "output/x *(%s unsigned char *)%#" PRIx64 "@%zu",
                                space, address + done, end - done);
        rk_mi_batch_await(batch);
        char *at = call->error ? NULL : call->console->str;
        while (at && done < end && (at = strstr(at, "0x"))) {
            bytes[done++] = g_ascii_strtoull(at, &at, 16);
        }
        if (done < end) {
            return false;
        }
    }
    return true;
}

bool rk_inferior_read(RkInferior *inferior, const char *space, uint64_t address, void *bytes,
                      size_t size)
{
    bool is_direct = !inferior->instance->has_cores && !rk_gpu_has_focus(inferior);
    return space ? read_space(inferior, space, address, bytes, size)
                 : (is_direct && rk_memory_read_once(inferior->shown_pid, address, bytes, size)) ||
                       (inferior->instance->has_cores && size > RK_PAGE_BYTES &&
                        read_through_file(inferior, address, bytes, size)) ||
                       rk_inferior_read_through_gdb(inferior, address, bytes, size);
}
