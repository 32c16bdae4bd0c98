//! ORDER BY and windows on seeded rows, against the same computed plainly here.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::Warehouse;

/// A group, a name whose first 16 bytes tell nothing, a value and a unique number.
type Row = (Option<i64>, String, Option<i64>, i64);

fn shown(value: Option<i64>, null: &str) -> String {
    value.map_or(null.to_owned(), |value| value.to_string())
}

fn table(count: i64) -> (Warehouse, Vec<Row>) {
    let mut random = StdRng::seed_from_u64(7);
    let mut below = |end: i64| Some(random.random_range(-1..end)).filter(|&value| value >= 0);
    let rows: Vec<Row> = (0..count)
        .map(|id| (below(count / 12), format!("the same beginning {}", shown(below(5), "")), below(4), id))
        .collect();
    let line = |(group, name, value, id): &Row| {
        format!("{}\x01{name}\x01{}\x01{id}\n", shown(*group, "\\N"), shown(*value, "\\N"))
    };
    let warehouse = Warehouse::with("CREATE TABLE t (g BIGINT, name STRING, v BIGINT, id BIGINT)");
    warehouse.write("dovetail-warehouse/t/rows", rows.iter().map(line).collect::<String>());
    (warehouse, rows)
}

#[test]
fn a_large_order_by_is_in_order_across_reducers_slices_and_spills() {
    let (warehouse, mut rows) = table(200_000);
    rows.sort_by(|a, b| b.1.cmp(&a.1).then((a.0, a.3).cmp(&(b.0, b.3))));
    let expected: Vec<_> = rows.iter().map(|row| row.3.to_string()).collect();
    for settings in ["", "SET mapreduce.job.reduces=1;", "SET mapreduce.job.reduces=7;", "SET dovetail.memory=1m;"] {
        let printed = warehouse.rows(&format!("{settings} SELECT id FROM t ORDER BY name DESC, g NULLS FIRST, id"));
        assert!(printed == expected, "{settings}");
    }
}

#[test]
fn windows_give_the_same_whichever_way_they_are_computed() {
    let (warehouse, mut rows) = table(3000);
    rows.sort_by(|a, b| (a.0, &a.1, a.3).cmp(&(b.0, &b.1, b.3)));
    let sum = |rows: &[Row]| rows.iter().filter_map(|row| row.2).reduce(|a, b| a + b);
    let mut expected = Vec::new();
    for group in rows.chunk_by(|a, b| a.0 == b.0) {
        for (at, row) in group.iter().enumerate() {
            let (before, through) =
                (group.partition_point(|other| other.1 < row.1), group.partition_point(|other| other.1 <= row.1));
            let count = |number: usize| Some(number as i64);
            let values = [
                Some(row.3),
                count(before + 1),
                count(group[..through].chunk_by(|a, b| a.1 == b.1).count()),
                sum(&group[..through]),
                count(at + 1),
                at.checked_sub(2).map_or(Some(-1), |earlier| group[earlier].2),
                group.get(at + 1).and_then(|later| later.2),
                group[0].2,
                row.2,
                sum(&group[..=at]),
                group.iter().filter_map(|row| row.2).max(),
                count(group.iter().filter_map(|row| row.2).count()),
            ];
            expected.push(values.map(|value| shown(value, "NULL")).join("\t"));
        }
    }
    expected.sort();
    let query = |filter: &str| {
        format!(
            "SELECT id, a, b, c, d, e, f, h, i, j, k, l FROM (
               SELECT id, rank() OVER tied a, dense_rank() OVER tied b, sum(v) OVER tied c, row_number() OVER w d,
                 lag(v, 2, -1) OVER w e, lead(v) OVER w f, first_value(v) OVER w h, last_value(v) OVER w i,
                 sum(v) OVER (w ROWS UNBOUNDED PRECEDING) j, max(v) OVER whole k, count(v) OVER whole l,
                 ntile(2) OVER tied + ntile(2) OVER w + ntile(2) OVER whole AS tiles
               FROM t WINDOW whole AS (PARTITION BY g), tied AS (whole ORDER BY name), w AS (whole ORDER BY name, id)
             ) windows {filter}"
        )
    };
    // A call that has no shortcut takes the others with it.
    for filter in ["", "WHERE tiles > 0"] {
        assert_eq!(warehouse.sorted_rows(&query(filter)), expected, "{filter}");
    }
}
