//! Orders a group of inner joins by cost. Outer joins are never reordered.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_expr::{BinaryExpr, Expr, Operator};
use dovetail_job::plan::Side;

use super::equalities::Equalities;
use super::estimate::{guess_selectivity, key_selectivity};
use super::exprs::balanced;
use super::{Join, JoinType, Key, Node, Relation};

/// Up to so many inputs every order is weighed. Beyond, the cheapest pair is joined, again and again.
const MOST_WEIGHED: usize = 10;
/// A row that is buffered costs this many rows that stream past.
const BUILD_COST: f64 = 3.0;
/// A cross product is taken only where no key is to be had.
const CROSS_PRODUCT_COST: f64 = 1e12;

/// A join of two relations, with the keys found among the conjuncts of its condition.
pub(super) fn join(kind: JoinType, left: Arc<Relation>, right: Arc<Relation>, condition: Vec<Expr>) -> Arc<Relation> {
    let (mut keys, mut residual) = (Vec::new(), Vec::new());
    for conjunct in condition {
        match key(&conjunct, &left, &right) {
            Some(key) if keys.contains(&key) => {}
            Some(key) => keys.push(key),
            None => residual.push(conjunct),
        }
    }
    relation_of(Join { kind, left, right, keys, residual })
}

/// With every column that the join can give.
pub(super) fn relation_of(join: Join) -> Arc<Relation> {
    let right_fields = join.right.schema.fields().iter().filter(|_| join.kind.outputs(Side::Right));
    let schema = Schema::new(join.left.schema.fields().iter().chain(right_fields).cloned().collect::<Vec<_>>());
    Relation::new(Node::Join(join), Arc::new(schema))
}

fn key(conjunct: &Expr, left: &Relation, right: &Relation) -> Option<Key> {
    let Expr::BinaryExpr(BinaryExpr { left: a, op: op @ (Operator::Eq | Operator::IsNotDistinctFrom), right: b }) =
        conjunct
    else {
        return None;
    };
    let is_of = |side: &Relation, expr: &Expr| expr.any_column_refs() && side.covers(expr);
    let (a, b) = [(a, b), (b, a)].into_iter().find(|(a, b)| is_of(left, a) && is_of(right, b))?;
    Some(Key { left: (**a).clone(), right: (**b).clone(), null_safe: *op == Operator::IsNotDistinctFrom })
}

/// Relations that are joined by inner joins, in the order in which they were written.
#[derive(Default)]
pub(super) struct Group {
    pub inputs: Vec<Arc<Relation>>,
    pub conjuncts: Vec<Expr>,
}

/// A way to join some of the inputs.
#[derive(Clone)]
struct Tree {
    members: Vec<usize>,
    halves: Option<Arc<(Tree, Tree)>>,
    rows: f64,
    cost: f64,
}

/// Conditions over the same inputs.
struct Edge {
    members: Vec<usize>,
    /// Each with its position among the group's, and its set of equal keys if it has one.
    conjuncts: Vec<(usize, Option<usize>)>,
    selectivity: f64,
    keys: usize,
}

impl Group {
    pub(super) fn joined(&self) -> Option<Arc<Relation>> {
        // Hints speak of the joins as written, and with no rows there is nothing to weigh.
        let has_hints = self.inputs.iter().flat_map(|input| input.tables()).any(|table| table.hint.is_some());
        let is_fixed = has_hints || self.inputs.iter().all(|input| input.estimate.rows == 0.0);
        let weighs_all = !is_fixed && self.inputs.len() <= MOST_WEIGHED;
        let equalities =
            if weighs_all { Equalities::find(&self.inputs, &self.conjuncts) } else { Equalities::default() };
        let conjuncts = [self.conjuncts.clone(), equalities.implied(&self.conjuncts)].concat();
        let edges = self.edges(&conjuncts, &equalities);
        let leaf = |(input, relation): (usize, &Arc<Relation>)| Tree {
            members: vec![input],
            halves: None,
            rows: relation.estimate.rows.max(1.0),
            cost: 0.0,
        };
        let leaves: Vec<Tree> = self.inputs.iter().enumerate().map(leaf).collect();
        let tree = if is_fixed {
            as_written(leaves, &edges)
        } else if weighs_all {
            cheapest(&leaves, &edges)
        } else {
            greedy(leaves, &edges)
        };
        let mut unplaced = conjuncts.into_iter().map(Some).collect();
        let joined = self.build(&tree?, &edges, &mut unplaced);
        Some(match balanced(unplaced.into_iter().flatten().collect(), Expr::and) {
            Some(rest) => Relation::new(Node::Filter(Arc::clone(&joined), rest), Arc::clone(&joined.schema)),
            None => joined,
        })
    }

    /// Moves a semi or anti join down to the one input that it tests, if that has no more rows than the whole group.
    pub(super) fn absorb(
        &mut self,
        kind: JoinType,
        right: &Arc<Relation>,
        condition: &[Expr],
        group_rows: f64,
    ) -> bool {
        let mut tested = condition.iter().flat_map(Expr::column_refs).filter(|column| !right.has(&column.name));
        let first = tested.next();
        let Some(input) = self.inputs.iter_mut().find(|input| first.is_some_and(|column| input.has(&column.name)))
        else {
            return false;
        };
        let pays = tested.all(|column| input.has(&column.name)) && input.estimate.rows <= group_rows;
        if pays {
            *input = join(kind, Arc::clone(input), Arc::clone(right), condition.to_vec());
        }
        pays
    }

    /// Where edges say the same, the first counts: that with most keys, the most selective, the one that was written.
    fn edges(&self, all: &[Expr], equalities: &Equalities) -> Vec<Edge> {
        let mut by_members = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for (position, conjunct) in all.iter().enumerate() {
            let used = conjunct.column_refs();
            let members =
                (0..self.inputs.len()).filter(|&input| used.iter().any(|column| self.inputs[input].has(&column.name)));
            by_members.entry(members.collect()).or_default().push(position);
        }
        let edge = |(members, positions): (Vec<usize>, Vec<usize>)| {
            let (mut keys, mut selectivity) = (Vec::new(), 1.0);
            let pair =
                if let [left, right] = members[..] { Some((&self.inputs[left], &self.inputs[right])) } else { None };
            for conjunct in positions.iter().map(|&position| &all[position]) {
                match pair.and_then(|(left, right)| key(conjunct, left, right)) {
                    Some(key) => keys.push(key),
                    None => selectivity *= guess_selectivity(conjunct),
                }
            }
            if let Some((left, right)) = pair {
                selectivity *= key_selectivity(&keys.iter().collect::<Vec<_>>(), &left.estimate, &right.estimate);
            }
            let conjuncts =
                positions.into_iter().map(|position| (position, equalities.set_of(&all[position]))).collect();
            Edge { members, conjuncts, selectivity, keys: keys.len() }
        };
        let mut edges: Vec<Edge> = by_members.into_iter().map(edge).collect();
        edges.sort_by(|a, b| {
            b.keys.cmp(&a.keys).then(a.selectivity.total_cmp(&b.selectivity)).then(a.conjuncts.cmp(&b.conjuncts))
        });
        edges
    }

    fn build(&self, tree: &Tree, edges: &[Edge], unplaced: &mut Vec<Option<Expr>>) -> Arc<Relation> {
        let Some(halves) = &tree.halves else { return Arc::clone(&self.inputs[tree.members[0]]) };
        let (left, right) = (self.build(&halves.0, edges, unplaced), self.build(&halves.1, edges, unplaced));
        let (mut condition, mut compared) = (BTreeMap::new(), Vec::new());
        for &(position, set) in
            edges.iter().filter(|edge| edge.is_within(&tree.members)).flat_map(|edge| &edge.conjuncts)
        {
            if let Some(conjunct) = unplaced[position].take().filter(|_| set.is_none_or(|set| !compared.contains(&set)))
            {
                condition.insert(position, conjunct);
                compared.extend(set);
            }
        }
        join(JoinType::Inner, left, right, condition.into_values().collect())
    }
}

impl Edge {
    fn is_within(&self, members: &[usize]) -> bool {
        self.members.iter().all(|member| members.contains(member))
    }
}

fn combine(a: &Tree, b: &Tree, edges: &[Edge]) -> Tree {
    let (a, b) = if a.members.iter().min() < b.members.iter().min() { (a, b) } else { (b, a) };
    let members = [&a.members[..], &b.members].concat();
    let (mut selectivity, mut has_key, mut compared) = (1.0, false, Vec::new());
    for edge in edges {
        let applies = edge.is_within(&members) && !edge.is_within(&a.members) && !edge.is_within(&b.members);
        if applies && !edge.conjuncts.iter().all(|(_, set)| set.is_some_and(|set| compared.contains(&set))) {
            compared.extend(edge.conjuncts.iter().filter_map(|(_, set)| *set));
            (selectivity, has_key) = (selectivity * edge.selectivity, has_key || edge.keys > 0);
        }
    }
    let rows = (a.rows * b.rows * selectivity).max(1.0);
    let penalty = if has_key { 0.0 } else { CROSS_PRODUCT_COST };
    let cost = a.cost + b.cost + rows + BUILD_COST * a.rows.min(b.rows) + penalty;
    Tree { members, halves: Some(Arc::new((a.clone(), b.clone()))), rows, cost }
}

/// Each input in turn, but one that has no key yet waits until it has.
fn as_written(mut rest: Vec<Tree>, edges: &[Edge]) -> Option<Tree> {
    let mut tree = (!rest.is_empty()).then(|| rest.remove(0))?;
    while !rest.is_empty() {
        let has_key = |next: &Tree| {
            let links = |edge: &&Edge| edge.keys > 0 && edge.members.contains(&next.members[0]);
            edges.iter().filter(links).any(|edge| edge.members.iter().any(|member| tree.members.contains(member)))
        };
        tree = combine(&tree, &rest.remove(rest.iter().position(has_key).unwrap_or(0)), edges);
    }
    Some(tree)
}

fn cheapest(leaves: &[Tree], edges: &[Edge]) -> Option<Tree> {
    let mut best: Vec<Option<Tree>> = vec![None; 1 << leaves.len()];
    for set in 1..best.len() {
        let subsets = std::iter::successors(Some((set - 1) & set), |&subset| (subset > 0).then(|| (subset - 1) & set));
        let splits = subsets.filter(|&subset| subset > set ^ subset);
        let trees =
            splits.filter_map(|subset| Some(combine(best[subset].as_ref()?, best[set ^ subset].as_ref()?, edges)));
        best[set] =
            trees.min_by(|a, b| a.cost.total_cmp(&b.cost)).or_else(|| leaves.get(set.ilog2() as usize).cloned());
    }
    best.pop()?
}

fn greedy(mut trees: Vec<Tree>, edges: &[Edge]) -> Option<Tree> {
    while trees.len() > 1 {
        let pairs = (0..trees.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let joined = pairs.map(|(earlier, later)| (combine(&trees[earlier], &trees[later], edges), earlier, later));
        let added =
            |(tree, earlier, later): &(Tree, usize, usize)| tree.cost - trees[*earlier].cost - trees[*later].cost;
        let (tree, earlier, later) = joined.min_by(|a, b| added(a).total_cmp(&added(b)))?;
        trees.remove(later);
        trees[earlier] = tree;
    }
    trees.pop()
}
