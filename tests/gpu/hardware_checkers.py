"""`rankle check` with compute-sanitizer's tools."""

import json
import unittest
from pathlib import Path

from hardware import RANKLE, deadline, job, line_of, run, watch


class Checkers(unittest.TestCase):
    @deadline(14)
    def test_correct_program(self):
        for tool in ("cuda-memcheck", "racecheck", "initcheck", "synccheck"):
            with self.subTest(tool):
                report = watch(tool, "check", "--tool", tool, "--", "./lineinfo")
                self.assertEqual((report["outcome"], report["findings"]), ("finished", []))

    @deadline(7)
    def test_fault(self):
        report = watch("cuda-memcheck-fault", "check", "--tool", "cuda-memcheck", "--", "./G",
                       "fault")
        lines = [frame.get("line") for finding in report["findings"] for frame in finding["frames"]]
        self.assertIn(line_of("store"), lines)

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
                if mark == "overrun":
                    self.assertEqual(places[1].get("line"), line_of("launch", "defects.cu"))

    @deadline(13)
    def test_launch_in_optimised_build(self):
        built = run("nvcc", "-g", "-O2", "-lineinfo", "-arch=native", "defects.cu", "-o", "O2")
        self.assertEqual(built.returncode, 0, built.stderr)
        report = watch("optimised", "check", "--tool", "cuda-memcheck", "--",
                       *job(2, "./O2", "overrun"))
        (finding,) = report["findings"]
        self.assertEqual([stack["place"].get("line") for stack in (finding, *finding["related"])],
                         [line_of("overrun", "defects.cu"), line_of("launch", "defects.cu")])

    @deadline(6)
    def test_labelled_output_with_unprinted_errors(self):
        rank = 'compute-sanitizer --print-limit 1 ./defects overrun | sed -u "s/^/[$RANK] /"'
        Path("labelled.out").write_text(run(*job(2, "sh", "-c", rank)).stdout)
        report = json.loads(run(RANKLE, "show", "labelled.out", "--format", "json").stdout)
        self.assertEqual(report["checked"], "0-1")
        self.assertEqual([(f["kind"], f["ranks"]) for f in report["findings"]],
                         [("invalid-write", "1")])
        self.assertEqual([(u["ranks"], u["cause"]) for u in report["unreached"]],
                         [("1", "cut-short")])
