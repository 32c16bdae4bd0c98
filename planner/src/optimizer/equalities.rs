//! Keys that are equal by way of a third: after `a.k = b.k AND b.k = c.k`, `a` may be joined with `c` first.

use std::sync::Arc;

use datafusion_expr::{BinaryExpr, Expr, Operator};

use super::Relation;

/// Sets of three or more keys that are all equal, each of another input.
#[derive(Default)]
pub(super) struct Equalities(Vec<Vec<Expr>>);

impl Equalities {
    pub(super) fn find(inputs: &[Arc<Relation>], conjuncts: &[Expr]) -> Self {
        let input_of = |key: &Expr| inputs.iter().position(|input| key.any_column_refs() && input.covers(key));
        let mut sets = Vec::<Vec<Expr>>::new();
        for pair in conjuncts.iter().filter_map(operands).filter(|pair| pair.iter().all(|key| input_of(key).is_some()))
        {
            let mut set =
                sets.extract_if(.., |set| pair.iter().any(|key| set.contains(key))).collect::<Vec<_>>().concat();
            for key in pair {
                if !set.contains(key) {
                    set.push(key.clone());
                }
            }
            sets.push(set);
        }
        // Two keys of one input are equal only once both have met a third, so no comparison of theirs can be left out.
        let is_alone = |set: &[Expr], at: usize| set[..at].iter().all(|other| input_of(other) != input_of(&set[at]));
        sets.retain(|set| set.len() > 2 && (0..set.len()).all(|at| is_alone(set, at)));
        Self(sets)
    }

    /// The comparisons that hold, but are not among `written`.
    pub(super) fn implied(&self, written: &[Expr]) -> Vec<Expr> {
        let pairs = self
            .0
            .iter()
            .flat_map(|set| (1..set.len()).flat_map(move |at| set[..at].iter().map(move |key| (key, &set[at]))));
        let is_written = |a, b| written.iter().filter_map(operands).any(|pair| pair == [a, b] || pair == [b, a]);
        pairs.filter(|&(a, b)| !is_written(a, b)).map(|(a, b)| a.clone().eq(b.clone())).collect()
    }

    /// The number of the set whose keys this conjunct compares. A join needs one comparison from each.
    pub(super) fn set_of(&self, conjunct: &Expr) -> Option<usize> {
        let pair = operands(conjunct).filter(|[a, b]| a != b)?;
        self.0.iter().position(|set| pair.iter().all(|key| set.contains(key)))
    }
}

fn operands(conjunct: &Expr) -> Option<[&Expr; 2]> {
    match conjunct {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) if !conjunct.is_volatile() => {
            Some([left, right])
        }
        _ => None,
    }
}
