"""`rankle check --tool gpu-api`, with a static runtime and with a shared one."""

import unittest

from hardware import deadline, job, line_of, run, watch

MISTAKES = (("overrun", "host"), ("failed-call", "launch"), ("overrun", "cube"),
            ("use-after-free", "stale"), ("double-free", "again"), ("overrun", "pool"),
            ("overrun", "driver"), ("overrun", "mapped"), ("leak", "leak"))


def check(name, *launch):
    return watch(f"gpu-api.{name}", "check", "--tool", "gpu-api", "--", *launch)


def list_findings(report):
    return sorted((finding["kind"], finding["place"].get("line", 0))
                  for finding in report["findings"])


class Api(unittest.TestCase):
    def assert_clean(self, report, ranks="0"):
        self.assertEqual((report["outcome"], report["checked"]), ("finished", ranks))
        self.assertEqual((report["findings"], report.get("unreached", [])), ([], []))

    def assert_judges_calls(self, program):
        self.assert_clean(check(program, f"./{program}"))
        self.assertEqual(list_findings(check(f"{program}.wrong", f"./{program}", "wrong")),
                         sorted((kind, line_of(mark, "calls.cu")) for kind, mark in MISTAKES))

    @deadline(6)
    def test_default_build_of_a_correct_job(self):
        self.assert_clean(check("job", *job(2, "./plain")), "0-1")

    @deadline(6)
    def test_fault_in_a_default_build(self):
        self.assertIn(("failed-call", line_of("synchronize")),
                      list_findings(check("fault", "./plain", "fault")))

    @deadline(8)
    def test_each_allocator_of_a_shared_runtime(self):
        self.assert_judges_calls("calls")

    @deadline(20)
    def test_each_allocator_of_a_static_runtime(self):
        built = run("nvcc", "-g", "-O2", "-arch=native", "--default-stream", "per-thread",
                    "calls.cu", "-o", "static-calls")
        self.assertEqual(built.returncode, 0, built.stderr)
        self.assert_judges_calls("static-calls")
