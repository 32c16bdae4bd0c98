//! From resolved plans to the relations that are cut into jobs.
//!
//! DataFusion's rules simplify a plan and move its filters down. It is then converted to a [`Relation`], which gives
//! each operator an estimate, puts inner joins in the cheapest order and rewrites DISTINCT aggregates.

mod convert;
mod distinct;
pub mod early_aggregate;
mod equalities;
mod estimate;
pub mod exprs;
mod filters;
mod join_order;
mod labels;
mod outer_joins;
mod relation;
mod shared;

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use datafusion_optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion_optimizer::eliminate_filter::EliminateFilter;
use datafusion_optimizer::eliminate_limit::EliminateLimit;
use datafusion_optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use datafusion_optimizer::optimize_projections::OptimizeProjections;
use datafusion_optimizer::push_down_limit::PushDownLimit;
use datafusion_optimizer::simplify_expressions::SimplifyExpressions;
use datafusion_optimizer::{Optimizer, OptimizerContext};

pub use estimate::Estimate;
pub use labels::{Labels, spell};
pub use relation::{Join, JoinType, Key, Node, Relation, TableScan};

use crate::Result;
use crate::inputs::Inputs;

/// A statement's plans, ready to be cut.
pub struct Optimized {
    pub outputs: Vec<Arc<Relation>>,
    /// What [`Node::Shared`] refers to.
    pub shared: BTreeMap<usize, Arc<Relation>>,
    pub labels: Labels,
}

pub fn optimize(plans: Vec<LogicalPlan>, inputs: &Inputs) -> Result<Optimized> {
    // One context for all, so that the names which the rules invent are unique in the statement.
    let context = OptimizerContext::new().with_max_passes(4).filter_null_keys(false);
    let plans = plans.into_iter().map(|plan| rewrite(plan, &context)).collect::<Result<Vec<_>>>()?;
    let shared = shared::narrow_to_their_readers(&plans, |plan| rewrite(plan, &context))?;

    let mut converter = convert::Converter::new(inputs, plans.iter().chain(shared.iter().map(|shared| &shared.plan)));
    for shared in shared.iter().rev() {
        converter.share(shared)?;
    }
    let outputs = plans.iter().map(|plan| converter.convert(plan)).collect::<Result<_>>()?;
    Ok(converter.finish(outputs))
}

fn rewrite(plan: LogicalPlan, context: &OptimizerContext) -> Result<LogicalPlan> {
    let until_settled = Optimizer::with_rules(vec![
        Arc::new(SimplifyExpressions::new()),
        Arc::new(ExtractEquijoinPredicate::new()),
        Arc::new(EliminateFilter::new()),
        Arc::new(EliminateLimit::new()),
        Arc::new(filters::EliminateNearOuterJoins),
        Arc::new(outer_joins::NarrowOuterJoins),
        Arc::new(PushDownLimit::new()),
        Arc::new(filters::MoveFiltersDown),
    ]);
    let afterwards =
        Optimizer::with_rules(vec![Arc::new(OptimizeProjections::new()), Arc::new(CommonSubexprEliminate::new())]);
    let plan = until_settled.optimize(plan, context, |_, _| ())?;
    Ok(afterwards.optimize(plan, context, |_, _| ())?)
}
