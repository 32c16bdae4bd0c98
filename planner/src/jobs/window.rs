//! Window functions, which need each partition's rows in one place.

use std::sync::Arc;

use datafusion_expr::Expr;
use dovetail_job::plan::{Expression, Kind, nullable_schema};

use super::demand::Demand;
use super::{Cutter, Flow};
use crate::Result;
use crate::optimizer::Relation;

impl Cutter<'_> {
    pub(super) fn window(
        &mut self,
        relation: &Relation,
        input: &Relation,
        calls: &[(String, Expr)],
        demand: &Demand,
    ) -> Result<Flow> {
        let Some((_, Expr::WindowFunction(first))) = calls.first() else {
            return self.flow(
                input,
                &Demand {
                    partners: demand.partners_as(|key| input.covers(key).then(|| key.clone())),
                    ..demand.clone()
                },
            );
        };
        let keys = &first.params.partition_by;
        let columns = demand.columns.iter().filter(|name| input.has(name)).cloned().collect();
        let partners = demand.partners_as(|key| keys.contains(key).then(|| key.clone()));
        let mut flow = self.flow(input, &Demand { columns, partners }.and(calls.iter().map(|(_, call)| call)))?;
        if keys.iter().all(|key| key.as_literal().is_some()) {
            flow = self.gather(flow)?;
        } else if !self.keep_groups(&mut flow, keys) {
            flow = self.group(flow, keys)?;
        }
        let present = flow.schema().fields().iter().map(|field| Ok(Arc::clone(field))).collect::<Vec<_>>();
        let added = calls.iter().map(|(name, _)| relation.schema.field_with_name(name).cloned().map(Arc::new));
        let fields = present.into_iter().chain(added).collect::<Result<Vec<_>, _>>()?;
        let schema = nullable_schema(fields.iter().map(|field| (field.name(), field.data_type().clone())));
        let (pipe, kind) =
            (&mut flow.pipes[0], Kind::Window(calls.iter().map(|(_, call)| Expression(call.clone())).collect()));
        pipe.buffers(flow.size.while_sorted());
        pipe.forget_order();
        pipe.operator = Arc::clone(&pipe.operator).then(kind, schema);
        // Rows that tie may be numbered either way.
        pipe.burden.is_volatile = true;
        flow.note(self.note(if keys.is_empty() {
            "window".into()
        } else {
            format!("window by {}", self.labels.show_all(keys, ", "))
        }));
        Ok(flow)
    }
}
