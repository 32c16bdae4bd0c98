//! Helpers on expressions whose columns have bare names that are unique in the statement.

use std::collections::BTreeSet;

use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::Expr;
use dovetail_job::plan::{Expression, column};

use crate::Result;

pub type Names = BTreeSet<String>;

pub fn columns_of<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Names {
    exprs.into_iter().flat_map(Expr::column_refs).map(|column| column.name.clone()).collect()
}

/// Definitions that keep these columns as they are.
pub fn identity<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<(String, Expr)> {
    names.into_iter().map(|name| (name.clone(), column(name))).collect()
}

pub fn expressions(definitions: &[(String, Expr)]) -> Vec<(String, Expression)> {
    definitions.iter().map(|(name, expr)| (name.clone(), Expression(expr.clone()))).collect()
}

pub fn name_of(expr: &Expr) -> Option<&str> {
    expr.try_as_col().map(|column| column.name.as_str())
}

/// How many columns, constants, operators and calls it has.
pub fn terms(expr: &Expr) -> usize {
    let mut count = 0;
    let counted = expr.exists(|_| {
        count += 1;
        Ok(false)
    });
    counted.map_or(usize::MAX, |_| count)
}

/// Replaces the columns for which `definition` has an expression.
pub fn substitute(expr: &Expr, definition: impl Fn(&str) -> Option<Expr>) -> Result<Expr> {
    let replace = |expr: Expr| Ok(name_of(&expr).and_then(&definition).map_or(Transformed::no(expr), Transformed::yes));
    Ok(expr.clone().transform_up(replace)?.data)
}

/// `expr` over the input of a projection that defines its columns, if it defines them all and the same way each time.
pub fn below(expr: &Expr, definitions: &[(String, Expr)]) -> Option<Expr> {
    let definition = |name: &str| definitions.iter().find(|(defined, _)| defined == name).map(|(_, expr)| expr.clone());
    let is_defined = expr.column_refs().iter().all(|column| definition(&column.name).is_some());
    is_defined.then(|| substitute(expr, definition).ok())?.filter(|expr| !expr.is_volatile())
}

/// Every way to say `expr` with the output of a projection.
pub fn above(expr: &Expr, definitions: &[(String, Expr)]) -> Vec<Expr> {
    let outputs = |wanted: &Expr| -> Vec<Expr> {
        definitions.iter().filter(|(_, defined)| defined == wanted).map(|(name, _)| column(name)).collect()
    };
    let mut forms = outputs(expr);
    let renamed = |name: &str| outputs(&column(name)).into_iter().next();
    if name_of(expr).is_none() && expr.column_refs().iter().all(|column| renamed(&column.name).is_some()) {
        forms.extend(substitute(expr, renamed));
    }
    forms
}

/// Joins terms as a balanced tree, so that thousands of them nest only a dozen deep.
pub fn balanced(mut terms: Vec<Expr>, join: fn(Expr, Expr) -> Expr) -> Option<Expr> {
    if terms.len() <= 1 {
        return terms.pop();
    }
    let later = terms.split_off(terms.len() / 2);
    Some(join(balanced(terms, join)?, balanced(later, join)?))
}
