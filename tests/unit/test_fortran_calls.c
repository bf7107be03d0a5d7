/* Which lines gfortran may give a CALL statement in place of its own. */
#include "common/base/scoped.h"
#include "node/symbols/fortran_calls.h"

// Returns "LINES<INHERITED" for each call of "sync".
static char *describe(const char *source, uint32_t head)
{
    g_autoptr(GArray) calls = rk_fortran_find_calls(source, head, "Sync");
    GString *text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkFortranCall, call, calls) {
        g_string_append_printf(text, "%u-%u<%u-%u ", call->lines.first, call->lines.last,
                               call->inherited.first, call->inherited.last);
    }
    return g_strchomp(g_string_free(text, false));
}

static void test_free_form(void)
{
    g_autofree char *found = describe("subroutine step(a)\n"
                                      "  interface\n"
                                      "    subroutine other()\n"
                                      "    end subroutine\n"
                                      "  end interface\n"
                                      "  call sync(a) ! call sync(b)\n"
                                      "  if (a > 0 .and. &\n"
                                      "      a < 9) then\n"
                                      "    CALL SYNC(a, &\n"
                                      "              a)\n"
                                      "  else if (a < 0) then\n"
                                      "    call sync(a)\n"
                                      "  end if\n"
                                      "  outer: do i = 1, 2\n"
                                      "    call sync(a)\n"
                                      "    call sync_all(a)\n"
                                      "  end do outer\n"
                                      "contains\n"
                                      "  subroutine inner()\n"
                                      "    call sync(a)\n"
                                      "  end subroutine\n"
                                      "end subroutine\n",
                                      1);
    g_assert_cmpstr(found, ==, "6-6<1-1 9-10<7-8 12-12<11-11 15-15<16-17");
}

static void test_fixed_form(void)
{
    g_autofree char *found = describe("      SUBROUTINE STEP(A)\n"
                                      "C     CALL SYNC(A)\n"
                                      "      DO 10 I = 1, 2\n"
                                      "        CALL SYNC(A,\n"
                                      "     &            A)\n"
                                      "   10 CONTINUE\n"
                                      "      CALL SYNC(A)\n"
                                      "      END\n",
                                      1);
    g_assert_cmpstr(found, ==, "4-5<6-6 7-7<1-1");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fortran-calls/free-form", test_free_form);
    g_test_add_func("/fortran-calls/fixed-form", test_fixed_form);
    return g_test_run();
}
