#include "node/reverse/packets.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 16,
    CHECKSUM_DIGITS = 2,
    GDB_SIGNAL_33 = 45,
    GDB_SIGNAL_32 = 77,
    GDB_SIGNAL_64 = 78,
    GDB_SIGNAL_UNKNOWN = 143,
};

void rk_packets_read(RkPackets *packets, bool waits)
{
    if (!waits && poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) <= 0) {
        return;
    }
    char bytes[READ_BYTES];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    packets->is_closed |= size == 0 || (size < 0 && errno != EINTR);
    // Nothing is binary in the packets that the stub has agreed to.
    packets->has_interruption |= size > 0 && memchr(bytes, '\3', size);
    g_string_append_len(packets->input, bytes, MAX(size, 0));
}

static void write_all(RkPackets *packets, const char *bytes, size_t size)
{
    while (size > 0 && !packets->is_closed) {
        ssize_t done = write(STDOUT_FILENO, bytes, size);
        packets->is_closed |= done < 0 && errno != EINTR;
        bytes += MAX(done, 0);
        size -= MAX(done, 0);
    }
}

char *rk_packets_take(RkPackets *packets)
{
    GString *input = packets->input;
    const char *limit = input->str + input->len, *start = memchr(input->str, '$', input->len),
               *end = start ? memchr(start, '#', limit - start) : NULL;
    if (!end || limit - end <= CHECKSUM_DIGITS) {
        return NULL;
    }
    char *packet = g_strndup(start + 1, end - start - 1);
    g_string_erase(input, 0, end + 1 + CHECKSUM_DIGITS - input->str);
    write_all(packets, "+", !packets->omits_acks);
    return packet;
}

void rk_packets_send(RkPackets *packets, const GString *packet)
{
    uint8_t sum = 0;
    for (size_t i = 0; i < packet->len; i++) {
        sum += packet->str[i];
    }
    g_autoptr(GString) framed =
        g_string_append_len(g_string_new("$"), packet->str, (gssize)packet->len);
    g_string_append_printf(framed, "#%02x", sum);
    write_all(packets, framed->str, framed->len);
}

void rk_packet_append_hex(GString *packet, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    size_t start = packet->len;
    char *text = g_string_set_size(packet, start + 2 * size)->str + start;
    for (const uint8_t *byte = bytes; size-- > 0; byte++) {
        *text++ = digits[*byte >> 4];
        *text++ = digits[*byte & 0xf];
    }
}

void rk_packet_append_binary(GString *packet, const void *bytes, size_t size)
{
    for (const char *byte = bytes; size-- > 0; byte++) {
        bool is_special = *byte && strchr("#$}*", *byte);
        g_string_append_len(packet, "}", is_special);
        g_string_append_c(packet, is_special ? *byte ^ 0x20 : *byte);
    }
}

GByteArray *rk_packet_parse_hex(const char *text)
{
    GByteArray *bytes = g_byte_array_new();
    for (; g_ascii_isxdigit(text[0]) && g_ascii_isxdigit(text[1]); text += 2) {
        uint8_t byte = g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]);
        g_byte_array_append(bytes, &byte, 1);
    }
    return bytes;
}

uint64_t rk_packet_take_number(const char **cursor)
{
    char *end;
    uint64_t number = g_ascii_strtoull(*cursor, &end, 16);
    *cursor = end + (*end != '\0');
    return number;
}

int rk_signal_to_gdb(int number)
{
    static const uint8_t numbers[] = {
        [SIGBUS] = 10,       [SIGUSR1] = 30, [SIGUSR2] = 31, [SIGSTKFLT] = GDB_SIGNAL_UNKNOWN,
        [SIGCHLD] = 20,      [SIGCONT] = 19, [SIGSTOP] = 17, [SIGTSTP] = 18,
        [SIGURG] = 16,       [SIGIO] = 23,   [SIGPWR] = 32,  [SIGSYS] = 12,
        [32] = GDB_SIGNAL_32};
    if (number >= (int)sizeof numbers) {
        return number == 64 ? GDB_SIGNAL_64 : GDB_SIGNAL_33 + number - 33;
    }
    return numbers[number] ? numbers[number] : number;
}

int rk_signal_from_gdb(int number)
{
    for (int own = 1; own < NSIG; own++) {
        if (rk_signal_to_gdb(own) == number) {
            return own;
        }
    }
    return 0;
}
