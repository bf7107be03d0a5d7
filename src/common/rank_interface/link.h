/* link.h: the messages from a process of the job to the agent that supervises it. Plain C, since
 * the preload library includes it.
 *
 * Each message has a connection of its own, to an abstract SOCK_SEQPACKET socket. Both sides
 * check that the other is the same user. The sender waits until the agent replies or hangs up. */
#pragma once

#include <stdint.h>

/** The environment variable with the socket's name. */
#define RK_LINK_VARIABLE "RANKLE_AGENT"

/**
 * On a host with no agent, the first process to start runs the program that the first variable
 * names, if the ticket file that the second names exists.
 */
#define RK_LINK_PROGRAM_VARIABLE "RANKLE_AGENT_PROGRAM"
#define RK_LINK_TICKET_VARIABLE "RANKLE_AGENT_TICKET"

/**
 * Tells a container which rank it is, since it may get none of the launcher's variables. The value
 * is the agent's reply to RK_LINK_IDENTITY.
 */
#define RK_LINK_IDENTITY_VARIABLE "RANKLE_AGENT_RANK"

#define RK_LINK_ENTRY_LIBRARY "librankle-entry.so"

/** The libraries that RK_LINK_LIBRARY can ask for. */
#define RK_LINK_LIBRARIES                                                                          \
    {                                                                                              \
        RK_LINK_ENTRY_LIBRARY, "librankle-preload.so", "librankle-heap.so",                        \
            "librankle-gpu-dumps.so", "librankle-writes.so"                                        \
    }

/** Exists where the kernel has Yama. */
#define RK_LINK_YAMA_FOLDER "/proc/sys/kernel/yama"

/** A sender stops waiting after this long, so that a stuck agent cannot hold up the job. */
#define RK_LINK_PATIENCE_S 30

typedef enum {
    /* A program starts. The agent replies only if it takes it for a rank. The status asks for an
     * RkLinkPlace ahead of that reply. */
    RK_LINK_HELLO = 'H',
    RK_LINK_PLACE = 'N',
    RK_LINK_WRAP = 'W',   /* The same, for the program that the sender is about to execute. */
    RK_LINK_LEDGER = 'L', /* Carries the ledger's descriptor. The sender does not wait. */
    RK_LINK_ABORT = 'A',  /* The sender enters MPI_Abort. */
    /* Python has an uncaught exception. The status says that it ends only one thread. The sender
     * does not wait. It carries a file of texts that end in a zero byte, in these records:
     *   "exception", the thread's name or "" for the main one, the type, the message,
     *       and the messages of its causes
     *   "handled", the same, for an earlier exception that has led to the last one
     *   "frame", the function, file, line and variables of a frame of the last one */
    RK_LINK_RAISE = 'R',
    /* Follows that, and waits without a limit. RK_LINK_DEBUG says that a debugger is coming. The
     * status says that the sender is a child of multiprocessing. */
    RK_LINK_POST_MORTEM = 'U',
    /* From the agent, ahead of its reply to a Python's RK_LINK_HELLO: it wants that message. */
    RK_LINK_WANTS_POST_MORTEM = 'K',
    RK_LINK_LEAVE = 'X',  /* It exits with a status, and must not be traced any longer. */
    RK_LINK_RECALL = 'C', /* It may be about to die, and must be traced again; see fallback.h. */
    /* It is about to execute a program whose privileges it would lose under a tracer. The status
     * says that this has failed, so that it may be traced again. */
    RK_LINK_PRIVILEGED_EXEC = 'E',
    /* Asks whether the agent may trace the sender; it replies only if so. A process can name
     * just one tracer to Yama, and cannot read back whom it has named. So the library asks this
     * before it replaces a tracer that the program may have named. */
    RK_LINK_ACCESS = 'T',
    /* It is Python, and may be a rank of torch.distributed. The status says that it is ending. The
     * agent replies only if it has taken it for a rank that another process has started. */
    RK_LINK_MEMBER = 'M',
    /* It cannot see Rankle's folder. The status is an index into RK_LINK_LIBRARIES, and the reply
     * carries a descriptor of that library. */
    RK_LINK_LIBRARY = 'B',
    /* It is about to start a container. If it belongs to a rank, the reply is a text. */
    RK_LINK_IDENTITY = 'I',
    RK_LINK_FORK = 'F',  /* It is a new child of a process that is being debugged. */
    RK_LINK_WAIT = 'P',  /* From the agent: no reply yet, but keep waiting. */
    RK_LINK_DEBUG = 'D', /* The agent's reply to a process that it debugs. */
} RkLinkKind;

typedef struct {
    uint8_t kind; /* RK_LINK_PLACE */
    uint8_t zero[3];
    uint32_t rank;
    uint32_t size; /* Or 0 if that is unknown. */
} RkLinkPlace;

/** What a child of multiprocessing was told of its place. */
typedef struct {
    int32_t index; /* Or -1. */
    uint32_t size; /* Or 0. */
} RkLinkHint;

typedef struct {
    uint8_t kind;
    uint8_t status;       /* Of RK_LINK_LEAVE, and of an RK_LINK_ABORT from exit(). */
    uint8_t is_failure;   /* RK_LINK_ABORT is for a fatal MPI error or exit(), not MPI_Abort. */
    uint8_t zero;         /* Valgrind would report the sending of padding. */
    int32_t tid;          /* The thread that sends it. */
    uint64_t python_hook; /* Where a Python interpreter has its RkPythonHook; else 0. */
    uint64_t fallback;    /* Where the sender has its RkFallback, or 0. */
    RkLinkHint hint;      /* Of RK_LINK_MEMBER. */
} RkLinkMessage;
