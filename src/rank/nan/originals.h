/* originals.h: finds the functions that this library takes the place of. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))

// clang-format off
#define RK_NAN_ORIGINALS(X)                                                                        \
    X(sigaction) X(signal) X(__sysv_signal) X(sigset) X(sigprocmask) X(pthread_sigmask)            \
    X(sigblock) X(sigsetmask) X(sighold) X(setcontext) X(swapcontext)                              \
    X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk) X(pthread_create) X(syscall)   \
    X(timer_create) X(fegetenv) X(feholdexcept) X(fesetenv) X(feupdateenv) X(fegetmode)            \
    X(fesetmode) X(fedisableexcept) X(_gfortran_set_fpe)                                           \
    X(__ieee_exceptions_MOD_ieee_set_halting_mode) X(__ieee_exceptions_MOD_ieee_set_status)        \
    X(feraiseexcept) X(fesetexceptflag) X(__ieee_exceptions_MOD_ieee_set_flag)
// clang-format on

typedef enum {
#define X(name) RK_ORIGINAL_##name,
    RK_NAN_ORIGINALS(X)
#undef X
    RK_N_ORIGINALS
} RkOriginal;

/** Remembers those in the libraries that the program starts with. Others may be unloaded. */
void rk_originals_prepare(void);

/**
 * Makes glibc's own symbols lead to this library. A library that is loaded with RTLD_DEEPBIND binds
 * to those, and so does dlsym() on glibc's handle, as from ctypes.
 */
void rk_originals_redirect_glibc(void);

void *rk_original_find(RkOriginal original);

/** The original of the declared function @name, with its type. */
#define RK_ORIGINAL(name) ((__typeof__(&(name)))rk_original_find(RK_ORIGINAL_##name))
