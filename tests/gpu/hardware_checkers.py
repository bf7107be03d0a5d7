"""`rankle check` with compute-sanitizer's tools and gpu-api."""

import unittest

from hardware import deadline, job, line_of, watch


class Checkers(unittest.TestCase):
    @deadline(20)
    def test_correct_program(self):
        for tool in ("gpu-api", "cuda-memcheck", "racecheck", "initcheck", "synccheck"):
            with self.subTest(tool):
                report = watch(tool, "check", "--tool", tool, "--", "./lineinfo")
                self.assertEqual((report["outcome"], report["findings"]), ("finished", []))

    @deadline(20)
    def test_fault(self):
        for tool, mark in (("gpu-api", "synchronize"), ("cuda-memcheck", "store")):
            with self.subTest(tool):
                report = watch(tool + "-fault", "check", "--tool", tool, "--", "./G", "fault")
                lines = [frame.get("line") for finding in report["findings"]
                         for frame in finding["frames"]]
                self.assertIn(line_of(mark), lines)

    @deadline(20)
    def test_planted_defects(self):
        for tool, kind, mark in (("cuda-memcheck", "invalid-write", "overrun"),
                                 ("cuda-memcheck", "leak", "leak"),
                                 ("racecheck", "race", "race"),
                                 ("initcheck", "uninitialized", "unset"),
                                 ("synccheck", "barrier", "barrier")):
            with self.subTest(mark):
                report = watch(f"planted.{mark}", "check", "--tool", tool, "--",
                               *job(4, "./defects", mark))
                findings = report["findings"]
                self.assertEqual([(f["kind"], f["ranks"]) for f in findings], [(kind, "1,3")])
                self.assertEqual(report["checked"], "0-3")
                places = [stack["place"] for stack in (findings[0], *findings[0]["related"])]
                self.assertIn(line_of(mark, "defects.cu"),
                              [place.get("line") for place in places[:1 + (kind == "race")]])
