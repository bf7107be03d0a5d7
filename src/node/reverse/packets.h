/* packets.h: the framing of gdb's remote protocol, on standard input and output. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    GString *input; /* What has been read, and not yet taken. */
    bool omits_acks;
    bool has_interruption; /* gdb has sent a Ctrl-C. The owner clears this. */
    bool is_closed;
} RkPackets;

/** Reads what gdb has sent. With @waits, waits for that or for a signal. */
void rk_packets_read(RkPackets *packets, bool waits);

/** Returns the next whole packet that has been read, or NULL. */
char *rk_packets_take(RkPackets *packets);

void rk_packets_send(RkPackets *packets, const GString *packet);

void rk_packet_append_hex(GString *packet, const void *bytes, size_t size);
void rk_packet_append_binary(GString *packet, const void *bytes, size_t size);
GByteArray *rk_packet_parse_hex(const char *text);

/** Reads a number at *@cursor, and moves past that and one separator. */
uint64_t rk_packet_take_number(const char **cursor);

/** The protocol has its own numbers for signals. */
int rk_signal_to_gdb(int number);
int rk_signal_from_gdb(int number);
