//! Statistics of columns: counts from one pass over the rows, and the frequent values from a sample.

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, UInt64Type};
use datafusion_expr::{Expr, LogicalPlanBuilder, lit};
use datafusion_functions_aggregate::expr_fn::{approx_distinct, count};
use dovetail_catalog::ColumnStatistics;
use dovetail_functions::{Column, print_value};
use dovetail_hiveql::Query;
use dovetail_job::batch::first_equal_rows;

use super::{Context, Destination, JobReport, Output};
use crate::inputs::sample::{Effort, Sample};
use crate::jobs::Facts;
use crate::{Error, Result};

const MOST_FREQUENT: usize = 64;
/// A value is frequent from this share of the rows on.
const LEAST_SHARE: f64 = 0.001;

/// `query` selects plain columns of one table.
pub fn analyze_columns(cx: &Context, query: Query) -> Result<(Vec<ColumnStatistics>, Vec<JobReport>)> {
    let mut calls = vec![count(lit(1)).alias("rows")];
    for (position, (column, field)) in
        query.plan.schema().columns().into_iter().zip(query.plan.schema().fields()).enumerate()
    {
        let (value, ty) = (Expr::Column(column), field.data_type());
        let is_sketched = matches!(ty, DataType::Int32 | DataType::Int64 | DataType::Utf8 | DataType::Binary);
        let sketched = if is_sketched { value.clone() } else { datafusion_expr::cast(value.clone(), DataType::Utf8) };
        calls.extend([
            count(value).alias(format!("values {position}")),
            approx_distinct(sketched).alias(format!("distinct {position}")),
        ]);
    }
    let plan = LogicalPlanBuilder::from(query.plan.clone()).aggregate(Vec::<Expr>::new(), calls)?.build()?;
    let mut counts = Vec::new();
    let outcome = super::run(cx, vec![Output { plan, destination: Destination::Rows }], &mut |row: &RecordBatch| {
        for number in row.columns() {
            counts.push(cast(number, &DataType::UInt64)?.as_primitive::<UInt64Type>().iter().flatten().sum::<u64>());
        }
        Ok(())
    })?;
    let (&rows, counts) = counts.split_first().ok_or_else(|| Error::internal("a count has no row"))?;
    let sample = sample(cx, Output { plan: query.plan, destination: Destination::Rows })?;
    let statistics = query.columns.iter().zip(counts.chunks(2)).enumerate().map(|(position, (column, counts))| {
        let frequent =
            sample.as_ref().map(|sample| frequent(&sample.rows.project(&[position])?, column, rows)).transpose()?;
        let (nulls, distinct) = (rows - counts[0], counts[1].min(counts[0]));
        Ok(ColumnStatistics {
            column: column.name.clone(),
            distinct,
            nulls,
            rows,
            frequent: frequent.unwrap_or_default(),
        })
    });
    Ok((statistics.collect::<Result<_>>()?, outcome.jobs))
}

fn sample(cx: &Context, output: Output) -> Result<Option<Sample>> {
    super::plan_ahead(cx, &[output], |chain, known| {
        let side =
            chain.stages.first().and_then(|stage| stage.work.maps.first().zip(stage.drivers.first()?.scans().first()));
        side.map_or(Ok(None), |(side, scan)| known.sample(&chain, &side.operator, *scan, Effort::CENSUS))
    })
}

fn frequent(sample: &RecordBatch, column: &Column, rows: u64) -> Result<Vec<(String, u64)>> {
    let (values, mut hits) = (sample.column(0), vec![0_u32; sample.num_rows()]);
    first_equal_rows(sample)?.into_iter().filter(|&row| values.is_valid(row)).for_each(|row| hits[row] += 1);
    let share = |row: usize| f64::from(hits[row]) / hits.len() as f64;
    let mut commonest: Vec<usize> = (0..hits.len()).filter(|&row| hits[row] > 1 && share(row) >= LEAST_SHARE).collect();
    commonest.sort_by_key(|&row| std::cmp::Reverse(hits[row]));
    let spelled = commonest.into_iter().take(MOST_FREQUENT).filter_map(|row| {
        let mut text = Vec::new();
        print_value(values, row, &column.ty, &mut text);
        Some((String::from_utf8(text).ok()?, (share(row) * rows as f64).round() as u64))
    });
    Ok(spelled.collect())
}
