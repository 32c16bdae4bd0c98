"""Times the TPC-H queries beside the peers."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from harness import cluster, flags
from harness.chart import bar_chart
from harness.data import tpch
from harness.data.dataset import Dataset
from harness.engines.base import Engine, Run, Workbench
from harness.engines.dovetail import ALL_ON_CLUSTER, Dovetail
from harness.engines.duckdb import DuckDb
from harness.engines.hive import Hive, WarmTez
from harness.engines.spark import Spark
from harness.process import BenchError
from harness.report import MISSING, Report, geometric_mean, job_count, megabytes, ratio, seconds, times

PEERS: dict[str, Callable[[Workbench, Dataset], Engine]] = {
    "duckdb": DuckDb,
    "spark": partial(Spark, on_yarn=False),
    "hive-mr": partial(Hive, engine="mr"),
    "hive-tez": partial(Hive, engine="tez"),
    "hive-tez-warm": WarmTez,
    "spark-yarn": partial(Spark, on_yarn=True),
    "dovetail-all-on-cluster": partial(Dovetail, engine="hadoop", settings=ALL_ON_CLUSTER),
}
OURS = "dovetail"

Results = Mapping[str, Sequence[Run | None]]
"""For each engine, a run per query."""


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_engine(parser)
    flags.add_list(parser, "--peers", PEERS, default=["duckdb"])
    flags.add_queries(parser)
    flags.add_scale(parser, 3)
    parser.add_argument("--format", choices=tpch.FORMATS, default="text", help="(default: text)")
    parser.add_argument("--analyze", action="store_true", help="give Dovetail column statistics, as Hive has")


def _seconds(runs: Sequence[Run | None]) -> list[float | None]:
    return [run.seconds if run else None for run in runs]


def _with_jobs(run: Run | None) -> str:
    return f"{seconds(run)} ({job_count(run)})" if run and run.jobs else seconds(run)


def _tabulate(title: str, labels: Sequence[str], results: Results, report: Report) -> None:
    columns = {"Query": [*labels, "Geometric mean", "Lowest ratio"]}
    for name, runs in results.items():
        # A mean over fewer queries than its neighbours' would mislead.
        mean = geometric_mean(_seconds(runs)) if all(runs) else None
        columns[f"{name}, s (jobs)"] = [*map(_with_jobs, runs), f"{mean:.2f}" if mean else MISSING, ""]
        if name == OURS:
            columns["Peak MB"] = [*(megabytes(run.peak_bytes) if run else MISSING for run in runs), "", ""]
        else:
            ratios = list(map(ratio, runs, results[OURS]))
            overall = geometric_mean(ratios) if all(ratios) else None
            lowest = min(filter(None, ratios), default=None)
            columns[f"{name} / {OURS}"] = [*map(times, ratios), times(overall), times(lowest)]
    report.table(title, list(columns), zip(*columns.values(), strict=True))


def run(arguments: Namespace, bench: Workbench, report: Report) -> None:
    if not arguments.queries:
        raise BenchError("no query is chosen")
    dataset = tpch.dataset(arguments.scale, arguments.format)
    engines: dict[str, Engine] = {OURS: Dovetail(bench, dataset, arguments.engine)}
    engines |= {name: PEERS[name](bench, dataset) for name in arguments.peers}
    for engine in engines.values():
        if arguments.analyze and isinstance(engine, Dovetail):
            engine.run(dataset.analyze_statements().removesuffix(";\n"))

    # The engines take turns at each query, so that a machine's drift touches them alike.
    results: dict[str, list[Run | None]] = {name: [] for name in engines}
    for number in arguments.queries:
        sql = tpch.query(int(number), arguments.scale)
        # Anew for each query, since a slow peer runs for long enough that other tables are evicted.
        if arguments.engine == "hadoop":
            cluster.warm_page_cache(dataset.folder)
        else:
            dataset.warm_page_cache()
        for name, engine in engines.items():
            results[name].append(report.measure(f"Q{number} {name}", partial(engine.run, sql)))
            report.check_rows(f"Q{number} {name} against {OURS}", results[name][-1], results[OURS][-1])

    title = f"TPC-H, scale factor {arguments.scale:g}, {arguments.format}, Dovetail's {arguments.engine} engine"
    labels = [f"Q{number}" for number in arguments.queries]
    _tabulate(title, labels, results, report)
    series = {name: _seconds(runs) for name, runs in results.items()}
    (report.folder / "tpch.svg").write_text(bar_chart(f"{title}: time per query, lower is better", labels, series))
