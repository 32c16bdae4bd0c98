"""The statements that the `wide` suite times, over TPC-H's text tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.engines.base import Settings
from harness.engines.dovetail import MAP_JOINS_OFF
from harness.suites import buckets

FORMATS = ("textfile", "sequencefile", "parquet", "orc", "avro", "jsonfile")
FILES_PER_SCALE = 10_000
STATEMENTS_PER_SCALE = 200

_FUNCTIONS = {
    "concat": "concat(o_clerk, '-', o_comment)",
    "concat_ws": "concat_ws(',', o_clerk, o_orderpriority, o_comment)",
    "substr": "substr(o_comment, 5, 12)",
    "lpad": "lpad(o_clerk, 24, '0')",
    "if": "if(o_totalprice > 100000, o_clerk, o_orderpriority)",
    "cast": "cast(cast(o_totalprice AS STRING) AS DOUBLE)",
    "split": "split(o_comment, ' ')[1]",
    "regexp_replace": "regexp_replace(o_comment, '[aeiou]+', '_')",
    "regexp_extract": "regexp_extract(o_comment, '([a-z]+)ly', 1)",
    "get_json_object": """get_json_object(concat('{"a":{"b":"', o_clerk, '"}}'), '$.a.b')""",
    "parse_url": "parse_url(concat('http://example.com/p?id=', o_orderkey), 'QUERY', 'id')",
    "str_to_map": "str_to_map(concat('a:', o_custkey, ',b:', o_clerk))['b']",
    "date_format": "date_format(o_orderdate, 'yyyy/MM/dd')",
    "from_unixtime": "from_unixtime(o_orderkey * 100)",
    "unix_timestamp": "unix_timestamp(concat(o_orderdate, ' 12:00:00'))",
}
_AGGREGATES = {
    "group-by": "sum(l_extendedprice)",
    "count-distinct": "count(DISTINCT l_suppkey)",
    "collect_set": "size(collect_set(l_shipmode))",
    "percentile_approx": "percentile_approx(cast(l_quantity AS DOUBLE), 0.5)",
}
# Half of the rows get order 1 as their key.
_SKEWED_JOIN = (
    "SELECT count(*), sum(least(l_extendedprice, o_totalprice))"
    " FROM lineitem LEFT JOIN orders ON if(l_partkey % 2 = 0, 1, l_orderkey) = o_orderkey"
)


@dataclass(frozen=True)
class Feature:
    name: str
    sql: str
    setup: str = ""
    """Runs once before, and is not timed."""
    settings: Settings = field(default_factory=dict)
    strategy: str | None = None
    """The join or skew strategy that the report must show."""


def _rewrite(table: str, definition: str) -> str:
    return f"DROP TABLE IF EXISTS {table};\nCREATE TABLE {table} {definition}"


def _formats() -> Iterator[Feature]:
    for name in FORMATS:
        write = _rewrite(f"copy_{name}", f"STORED AS {name} AS SELECT * FROM lineitem")
        read = f"SELECT sum(l_partkey), sum(l_extendedprice), max(l_shipdate), max(l_comment) FROM copy_{name}"
        yield Feature(f"write-{name}", write)
        yield Feature(f"read-{name}", read, setup=write)


def _joins() -> Iterator[Feature]:
    hint = "/*+ MAPJOIN(o) */"
    yield Feature("join-common", buckets.join_query(), settings=MAP_JOINS_OFF, strategy="common")
    yield Feature("join-map", buckets.join_query(hint=hint), strategy="map")
    yield Feature(
        "join-bucket-map",
        buckets.join_query("_bucketed", hint),
        setup=buckets.bucketed_copies("_bucketed", 8, sort=False),
        settings={"hive.optimize.bucketmapjoin": "true"},
        strategy="bucket-map",
    )
    yield Feature(
        "join-sort-merge-bucket",
        buckets.join_query("_sorted"),
        setup=buckets.bucketed_copies("_sorted", 8),
        settings=buckets.STRATEGIES["sort-merge-bucket"],
        strategy="sort-merge-bucket",
    )
    yield Feature(
        "aggregate-below-join",
        "SELECT s_nationkey, sum(l_extendedprice) FROM supplier LEFT JOIN lineitem ON s_suppkey = l_suppkey"
        " GROUP BY s_nationkey",
    )
    for name in ("branch", "spread"):
        settings = {**MAP_JOINS_OFF, "dovetail.skew": name, "mapreduce.job.reduces": "8"}
        yield Feature(f"join-{name}", _SKEWED_JOIN, settings=settings, strategy=name)


def _operators() -> Iterator[Feature]:
    yield Feature(
        "dynamic-partitions",
        "INSERT OVERWRITE TABLE by_month PARTITION (ship_month)"
        " SELECT l_orderkey, l_extendedprice, l_comment, substr(cast(l_shipdate AS STRING), 1, 7) FROM lineitem",
        setup="CREATE TABLE by_month (id BIGINT, price DECIMAL(15,2), note STRING) PARTITIONED BY (ship_month STRING)",
        settings={"hive.exec.dynamic.partition.mode": "nonstrict"},
    )
    yield Feature(
        "windows",
        "SELECT max(place), max(running) FROM (SELECT row_number() OVER w AS place, sum(l_quantity) OVER w AS running"
        " FROM lineitem WINDOW w AS (PARTITION BY l_partkey ORDER BY l_shipdate, l_orderkey)) ranked",
    )
    yield Feature(
        "latest-row",
        "SELECT count(*), max(l_comment) FROM (SELECT l_comment FROM lineitem"
        " QUALIFY row_number() OVER (PARTITION BY l_orderkey ORDER BY l_shipdate DESC) = 1) latest",
    )
    yield Feature("order-by", _rewrite("in_order", "AS SELECT * FROM lineitem ORDER BY l_shipdate, l_partkey"))
    yield Feature(
        "lateral-view",
        "SELECT count(DISTINCT word) FROM orders LATERAL VIEW explode(split(o_comment, ' ')) words AS word",
    )
    for name, call in _AGGREGATES.items():
        yield Feature(name, f"SELECT max(v) FROM (SELECT {call} AS v FROM lineitem GROUP BY l_partkey) per_part")
    for name, call in _FUNCTIONS.items():
        yield Feature(f"function-{name}", f"SELECT max({call}) FROM orders")


def _many(scale: float) -> Iterator[Feature]:
    files = max(1, round(scale * FILES_PER_SCALE))
    yield Feature(
        "small-files",
        "SELECT count(*), sum(price) FROM small_files",
        setup=f"CREATE TABLE small_files (id BIGINT, price DECIMAL(15,2)) CLUSTERED BY (id) INTO {files} BUCKETS;\n"
        "INSERT OVERWRITE TABLE small_files SELECT c_custkey, c_acctbal FROM customer",
    )
    steps = [
        "CREATE TABLE step AS SELECT n_nationkey, n_name, r_name FROM nation JOIN region ON n_regionkey = r_regionkey",
        "INSERT INTO step SELECT n_nationkey + 100, n_name, 'none' FROM nation",
        "SELECT r_name, count(*) FROM step GROUP BY r_name",
        "DROP TABLE step",
    ]
    yield Feature("long-script", ";\n".join(steps * max(1, round(scale * STATEMENTS_PER_SCALE / len(steps)))))


def features(scale: float) -> dict[str, Feature]:
    return {feature.name: feature for feature in (*_formats(), *_joins(), *_operators(), *_many(scale))}
