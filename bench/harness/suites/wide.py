"""Times each feature at one size and at ten times that size, slowest first."""

from argparse import ArgumentParser, Namespace
from functools import partial

from harness import flags
from harness.data import tpch
from harness.engines.base import Run, Workbench
from harness.engines.dovetail import Dovetail
from harness.process import BenchError
from harness.report import MISSING, Report, megabytes, ratio, seconds, strategies, times
from harness.suites.features import FILES_PER_SCALE, STATEMENTS_PER_SCALE, Feature, features

_MOST_GROWTH = 12


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_engine(parser)
    meaning = f"the larger size: TPC-H's scale factor, with {FILES_PER_SCALE:,} small files"
    flags.add_scale(parser, 1, f"{meaning} and {STATEMENTS_PER_SCALE} statements for each unit")
    flags.add_list(parser, "--features", features(1))
    parser.add_argument("--emit", action="store_true", help="time the run.sh of --emit; needs --engine hadoop")


def _time(feature: Feature, dovetail: Dovetail, label: str, report: Report, *, emit: bool) -> Run | None:
    if feature.setup and not report.measure(f"{label}, setup", partial(dovetail.run, feature.setup), repeat=1):
        return None
    if emit:
        return report.measure(label, partial(dovetail.run_emitted, feature.sql, feature.settings))
    result = report.measure(label, partial(dovetail.run, feature.sql, feature.settings))
    if result and feature.strategy and feature.strategy not in strategies(result.jobs).split(", "):
        report.fail(label, f"it ran as {strategies(result.jobs)}")
    return result


def run(arguments: Namespace, bench: Workbench, report: Report) -> None:
    if arguments.emit and arguments.engine != "hadoop":
        raise BenchError("--emit needs --engine hadoop")
    scales = (arguments.scale / 10, arguments.scale)
    results: dict[str, list[Run | None]] = {name: [] for name in arguments.features}
    for scale in scales:
        dovetail = Dovetail(bench, tpch.dataset(scale), arguments.engine)
        dovetail.dataset.warm_page_cache()
        for name, runs in results.items():
            runs.append(_time(features(scale)[name], dovetail, f"{name} at {scale:g}", report, emit=arguments.emit))

    lines = []
    for name, (small, large) in sorted(results.items(), key=lambda item: -(item[1][1].seconds if item[1][1] else 1e9)):
        growth = ratio(large, small)
        remark = f" (over {_MOST_GROWTH}x)" if growth and growth > _MOST_GROWTH else ""
        peak = megabytes(large.peak_bytes) if large else MISSING
        lines.append([name, seconds(small), seconds(large), times(growth) + remark, peak])
    header = ["Feature", *(f"At {scale:g}, s" for scale in scales), "Growth", "Peak MB"]
    interface = "emitted chains" if arguments.emit else f"{arguments.engine} engine"
    report.table(f"Features at two sizes, {interface}", header, lines)
