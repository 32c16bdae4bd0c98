//! Rewrites that save a shuffle or a scan. Each must be seen in the plan, and give the rows that reasoning gives.

use std::fmt::Write as _;
use std::io::Write as _;

use crate::support::Warehouse;

const TABLES: &str = "
    CREATE TABLE sales (shop INT, item STRING, price DECIMAL(30,1));
    INSERT INTO sales VALUES (1, 'a', 1.5), (1, 'a', 2.5), (1, 'b', NULL), (2, 'a', 4), (9, 'c', 8), (NULL, 'c', 16);
    CREATE TABLE shops (id INT, town STRING);
    INSERT INTO shops VALUES (1, 'x'), (1, 'y'), (2, 'y'), (3, 'y'), (4, 'z');";
const EARLY: &str = "ahead of the join";
const SHARED: &str = "from the one scan of";

/// Runs each query with `property` true, under which its plan must say `sign`, in one task and through shuffles.
#[track_caller]
fn check(property: &str, sign: &str, cases: &[(&str, &str)]) {
    let mut warehouse = Warehouse::with(TABLES);
    warehouse.set(property, "true");
    for (query, expected) in cases {
        let plan = warehouse.run(&format!("EXPLAIN {query}")).stdout;
        assert!(plan.contains(sign), "{query}\n{plan}");
        for settings in ["", "SET hive.auto.convert.join=false; SET mapreduce.job.reduces=3;"] {
            let rows = warehouse.sorted_rows(&format!("{settings} {query}"));
            assert_eq!(rows.join(", ").replace('\t', " "), *expected, "{settings} {query}");
        }
    }
}

#[test]
fn an_aggregate_that_starts_below_a_join_counts_each_partner_and_each_padded_row() {
    let totals = |join: &str| {
        format!(
            "SELECT town, count(*), count(price), sum(price), max(item) FROM sales {join} shops ON shop = id GROUP BY town"
        )
    };
    check(
        "hive.transpose.aggr.join",
        EARLY,
        &[
            (&totals("JOIN"), "x 3 2 4.0 b, y 4 3 8.0 b"),
            (&totals("LEFT JOIN"), "NULL 2 2 24.0 c, x 3 2 4.0 b, y 4 3 8.0 b"),
            (&totals("RIGHT JOIN"), "x 3 2 4.0 b, y 5 3 8.0 b, z 1 0 NULL NULL"),
            (&totals("FULL JOIN"), "NULL 2 2 24.0 c, x 3 2 4.0 b, y 5 3 8.0 b, z 1 0 NULL NULL"),
            (
                "SELECT sum(if(price IS NULL, 100, NULL)), avg(shop) FROM shops LEFT JOIN sales ON shop = id AND id > 1",
                "400 2.0",
            ),
            (
                "SELECT item, count(price) FROM sales JOIN shops ON shop = id AND item || town <> 'ax' GROUP BY item",
                "a 3, b 0",
            ),
            ("SELECT sum(price) FROM sales LEFT SEMI JOIN shops ON shop = id", "8.0"),
            ("SELECT sum(price), count(*) FROM sales JOIN shops ON shop = id + 100", "NULL 0"),
            (
                "SELECT id, sort_array(collect_list(item)) FROM shops LEFT JOIN sales ON shop = id WHERE town = 'y' GROUP BY id",
                r#"1 ["a","a","b"], 2 ["a"], 3 []"#,
            ),
            (
                "SELECT t.town, sum(price) FROM sales JOIN shops s ON shop = s.id RIGHT JOIN shops t ON s.town = t.town GROUP BY t.town",
                "x 4.0, y 24.0, z NULL",
            ),
        ],
    );
}

#[test]
fn a_table_that_is_scanned_once_gives_each_reader_its_own_rows() {
    check(
        "hive.optimize.shared.work",
        SHARED,
        &[
            (
                "SELECT item FROM sales WHERE price > 10 UNION ALL SELECT cast(shop AS STRING) FROM sales WHERE item = 'b'",
                "1, c",
            ),
            ("SELECT a.id, b.id FROM shops a JOIN shops b ON a.town = b.town AND a.id < b.id", "1 2, 1 3, 2 3"),
            ("SELECT price FROM sales WHERE price > (SELECT avg(price) FROM sales WHERE shop > 1)", "16.0, 8.0"),
            ("SELECT count(*) FROM shops UNION ALL SELECT count(*) FROM shops", "5, 5"),
        ],
    );
}

#[test]
fn neither_shows_a_function_the_rows_that_it_would_fail_on() {
    let mut warehouse = Warehouse::with(TABLES);
    warehouse.set("hive.transpose.aggr.join", "true").set("hive.optimize.shared.work", "true");
    // Its bounds are equal for shop 9, which has no partner.
    let bucket = "width_bucket(10, shop, 9, 2)";
    let joined = format!("SELECT sum({bucket}) FROM sales JOIN shops ON shop = id");
    assert_eq!(warehouse.rows(&format!("SET hive.auto.convert.join=false; {joined}")), ["21"]);
    let guarded = format!("SELECT item FROM sales WHERE item <> 'c' AND {bucket} = 3");
    let twice = format!("{guarded} UNION ALL SELECT item FROM sales WHERE price = 8");
    assert_eq!(warehouse.sorted_rows(&twice), ["a", "a", "a", "b", "c"]);
}

#[test]
fn tables_that_share_a_key_by_way_of_a_third_can_be_joined_first() {
    let warehouse = Warehouse::with(
        "CREATE TABLE numbers AS SELECT pos AS n FROM (SELECT posexplode(split(space(999), ' ')) AS (pos, val)) t;
         CREATE TABLE big AS SELECT a.n AS k, b.n AS v FROM numbers a, numbers b WHERE b.n < 20;
         CREATE TABLE few AS SELECT n AS k, n % 2 AS odd FROM numbers WHERE n IN (3, 4, 500)",
    );
    let chain = "SELECT n, count(*) FROM few, big, numbers WHERE few.k = big.k AND big.k = n GROUP BY n";
    let plan = warehouse.run(&format!("EXPLAIN {chain}")).stdout;
    assert!(plan.contains("join on few.k = numbers.n (INNER)"), "{plan}");
    assert_eq!(warehouse.sorted_rows(chain), ["3\t20", "4\t20", "500\t20"]);
    // Both columns of `big` must equal the key, though nothing compares them with each other.
    let both = "SELECT n, v FROM few, big, numbers WHERE few.k = big.k AND big.k = n AND big.v = n";
    assert_eq!(warehouse.sorted_rows(both), ["3\t3", "4\t4"]);
}

/// 1.2 million rows in gzip files: row i has the key i % 100, the value i % 7 and a long note.
fn large_table() -> Warehouse {
    let warehouse = Warehouse::with(
        "CREATE TABLE facts (k INT, v INT, note STRING);
         CREATE TABLE keys AS SELECT pos AS id FROM (SELECT posexplode(split(space(199), ' ')) AS (pos, val)) t",
    );
    let mut period = String::new();
    (0..700).for_each(|row| writeln!(period, "{}\x01{}\x01{:24}", row % 100, row % 7, "").unwrap());
    let mut file = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    file.write_all(period.repeat(430).as_bytes()).unwrap();
    let file = file.finish().unwrap();
    (0..4).for_each(|part| drop(warehouse.write(format!("dovetail-warehouse/facts/{part}.gz"), &file)));
    warehouse
}

#[test]
fn both_are_chosen_by_size_where_they_pay() {
    let mut warehouse = large_table();
    warehouse.set("dovetail.threads", "2");
    let per_key = 4 * 430 * 7;
    let outer = "SELECT id % 2, count(v), count(*) FROM keys LEFT JOIN facts ON id = k GROUP BY id % 2";
    let run = warehouse.run(outer);
    assert_eq!(run.sorted_rows(), [0, 1].map(|half| format!("{half}\t{}\t{}", 50 * per_key, 50 * per_key + 50)));
    assert!(run.jobs().iter().all(|job| job["shuffle_bytes"].as_u64().unwrap() < 100_000), "{:?}", run.jobs());

    let twice = "SELECT count(*) FROM facts WHERE k = 1 UNION ALL SELECT sum(v) FROM facts WHERE k = 2";
    assert_eq!(warehouse.sorted_rows(twice), [per_key, 3 * per_key].map(|number| number.to_string()));
    let plan = |query: &str| warehouse.run(&format!("EXPLAIN {query}")).stdout;
    assert!(plan(outer).contains(EARLY) && plan(twice).contains(SHARED));
    assert!(!plan("SELECT count(v) FROM keys JOIN facts ON id = k").contains(EARLY));
    assert!(!plan("SELECT * FROM facts UNION ALL SELECT * FROM facts").contains(SHARED));
}
