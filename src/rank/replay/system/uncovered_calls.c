/* uncovered_calls.c: calls whose results are not logged. They are named when recording, and a
 * replay stops at them, since it would go on with this host's data. */
#include "rank/replay/system/call.h"

#include <aio.h>
#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <grp.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <pwd.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <wordexp.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are its own.
RK_UNCOVERED(int, aio_read, (struct aiocb * request), (request))
RK_UNCOVERED(int, lio_listio,
             (int mode, struct aiocb *const list[], int count, struct sigevent *event),
             (mode, list, count, event))
RK_UNCOVERED(ssize_t, splice,
             (int from, off64_t *offset, int to, off64_t *to_offset, size_t size, unsigned flags),
             (from, offset, to, to_offset, size, flags))
RK_ALIAS(aio_read64, aio_read);
RK_ALIAS(lio_listio64, lio_listio);

RK_UNCOVERED(FTS *, fts_open,
             (char *const *paths, int options, int (*order)(const FTSENT **, const FTSENT **)),
             (paths, options, order))
RK_UNCOVERED(int, nftw, (const char *path, __nftw_func_t visit, int max_open, int flags),
             (path, visit, max_open, flags))
RK_UNCOVERED(int, ftw, (const char *path, __ftw_func_t visit, int max_open),
             (path, visit, max_open))
RK_UNCOVERED(int, scandirat,
             (int folder, const char *path, struct dirent ***list,
              int (*filter)(const struct dirent *),
              int (*order)(const struct dirent **, const struct dirent **)),
             (folder, path, list, filter, order))
RK_UNCOVERED(ssize_t, getdents64, (int fd, void *buffer, size_t size), (fd, buffer, size))
RK_UNCOVERED(int, wordexp, (const char *text, wordexp_t *words, int flags), (text, words, flags))
RK_UNCOVERED(int, inotify_add_watch, (int fd, const char *path, uint32_t events),
             (fd, path, events))
RK_ALIAS(fts64_open, fts_open);
RK_ALIAS(nftw64, nftw);
RK_ALIAS(ftw64, ftw);
RK_ALIAS(scandirat64, scandirat);

RK_UNCOVERED(ssize_t, recvfrom,
             (int fd, void *buffer, size_t size, int flags, __SOCKADDR_ARG peer,
              socklen_t *peer_size),
             (fd, buffer, size, flags, peer, peer_size))
RK_UNCOVERED(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
RK_UNCOVERED(int, epoll_wait, (int fd, struct epoll_event *events, int count, int timeout_ms),
             (fd, events, count, timeout_ms))
RK_UNCOVERED(int, epoll_pwait,
             (int fd, struct epoll_event *events, int count, int timeout_ms, const sigset_t *mask),
             (fd, events, count, timeout_ms, mask))
RK_UNCOVERED(int, pselect,
             (int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
              const struct timespec *timeout, const sigset_t *mask),
             (count, readable, writable, exceptional, timeout, mask))
RK_UNCOVERED(int, getifaddrs, (struct ifaddrs * *list), (list))
RK_UNCOVERED(struct hostent *, gethostbyaddr, (const void *address, socklen_t size, int family),
             (address, size, family))
RK_UNCOVERED(int, gethostbyname_r,
             (const char *name, struct hostent *host, char *buffer, size_t size,
              struct hostent **found, int *error),
             (name, host, buffer, size, found, error))
RK_UNCOVERED(struct passwd *, getpwnam, (const char *name), (name))
RK_UNCOVERED(struct group *, getgrnam, (const char *name), (name))
RK_UNCOVERED(struct group *, getgrgid, (gid_t id), (id))

RK_UNCOVERED(int, msgget, (key_t key, int flags), (key, flags))
RK_UNCOVERED(int, semget, (key_t key, int count, int flags), (key, count, flags))

RK_EXPORTED sem_t *sem_open(const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    unsigned value = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    rk_call_refuse(__func__, RK_LIMIT_CALL, RK_CALLER);
    return RK_REAL(sem_open)(name, flags, mode, value);
}

// With _FORTIFY_SOURCE the headers rename these, so the symbols are given by hand.
#define JUMP(name)                                                                                 \
    RK_EXPORTED void jump_##name(jmp_buf target, int value) __asm__(#name);                        \
    void jump_##name(jmp_buf target, int value)                                                    \
    {                                                                                              \
        rk_replay_note_jump("longjmp");                                                            \
        RK_REAL_AS(jump_##name, #name)(target, value);                                             \
    }

JUMP(longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
