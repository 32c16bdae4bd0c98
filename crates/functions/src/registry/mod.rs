//! Finding a built-in function by name.

mod signature;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Expr, ScalarUDF, Volatility};

pub(crate) use self::signature::{bind, mismatch};
use crate::error::invalid;
use crate::kernel::{self, Kernel};
use crate::{Context, HiveType, Result, TypeError, Typed, aggregate, scalar, table, window};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    Aggregate,
    Window,
    Table,
}

/// A call to be given a type. Its arguments already fit the function's signature.
pub(crate) struct Call<'a> {
    pub name: &'static str,
    pub signature: &'static str,
    pub args: Vec<Typed>,
    pub cx: &'a Context,
}

impl Call<'_> {
    pub fn take<const N: usize>(self) -> Result<[Typed; N]> {
        self.args.try_into().or_else(|args: Vec<_>| mismatch(self.name, self.signature, &args))
    }

    pub fn mismatch<T>(&self) -> Result<T> {
        mismatch(self.name, self.signature, &self.args)
    }

    pub fn ty(&self, position: usize) -> HiveType {
        self.args.get(position).map_or(HiveType::Void, |arg| arg.ty.clone())
    }

    /// Casts the arguments from position `first` on.
    pub fn cast_from(mut self, first: usize, ty: &HiveType) -> Result<Self> {
        for arg in self.args.split_off(first) {
            self.args.push(crate::cast(arg, ty)?);
        }
        Ok(self)
    }

    /// Runs the function's own kernel on the arguments.
    pub fn returning(self, ty: HiveType) -> Result<Typed> {
        apply(self.name, self.args, ty)
    }
}

pub(crate) type Resolver = fn(Call) -> Result<Typed>;

/// A line in a table of scalar or table functions.
pub(crate) struct Function {
    pub name: &'static str,
    /// In the notation of [`signature`]. Empty for a kernel that users cannot call by name.
    pub signature: &'static str,
    resolver: Option<Resolver>,
    kernel: Option<Kernel>,
    volatility: Volatility,
    takes_zone: bool,
}

/// A function whose signature says all there is to know of its types.
pub(crate) const fn plain(name: &'static str, signature: &'static str, kernel: Kernel) -> Function {
    let volatility = Volatility::Immutable;
    Function { name, signature, resolver: None, kernel: Some(kernel), volatility, takes_zone: false }
}

/// A function whose types depend on its arguments.
pub(crate) const fn generic(
    name: &'static str,
    signature: &'static str,
    resolver: Resolver,
    kernel: Kernel,
) -> Function {
    Function { resolver: Some(resolver), ..plain(name, signature, kernel) }
}

/// A function that is expressed through others.
pub(crate) const fn rewrite(name: &'static str, signature: &'static str, resolver: Resolver) -> Function {
    let volatility = Volatility::Immutable;
    Function { name, signature, resolver: Some(resolver), kernel: None, volatility, takes_zone: false }
}

/// A kernel that only other functions call.
pub(crate) const fn internal(name: &'static str, kernel: Kernel) -> Function {
    plain(name, "", kernel)
}

impl Function {
    pub const fn volatile(self) -> Self {
        Self { volatility: Volatility::Volatile, ..self }
    }

    /// The session's time zone and its style of date patterns follow the arguments.
    pub const fn zoned(self) -> Self {
        Self { takes_zone: true, ..self }
    }

    pub fn resolve(&self, args: Vec<Typed>, cx: &Context) -> Result<Typed> {
        let (mut args, returns) = bind(self.name, self.signature, args)?;
        if self.takes_zone {
            args.extend([cx.time_zone.name(), cx.date_style.name()].map(Typed::string));
        }
        let call = Call { name: self.name, signature: self.signature, args, cx };
        match self.resolver {
            Some(resolver) => resolver(call).map(Typed::folded),
            None => call.returning(returns.parse()?),
        }
    }

    /// The result type that the kernel's name need not mention.
    fn usual_type(&self) -> Option<HiveType> {
        signature::first_result(self.signature)?.parse().ok()
    }

    fn udf(&self, returns: HiveType) -> Option<Arc<ScalarUDF>> {
        let is_usual = self.usual_type().as_ref() == Some(&returns);
        let name = if is_usual { self.name.to_string() } else { format!("{}::{returns}", self.name) };
        Some(kernel::udf(name, returns, self.kernel?, self.volatility))
    }
}

type Index = BTreeMap<&'static str, (Kind, &'static Function)>;

static FUNCTIONS: LazyLock<Index> = LazyLock::new(|| {
    let scalars = scalar::FAMILIES.iter().flat_map(|(_, functions)| *functions);
    let scalars = scalars.chain(crate::cast::KERNELS).chain(aggregate::KERNELS).map(|entry| (Kind::Scalar, entry));
    let tables = table::FUNCTIONS.iter().map(|entry| (Kind::Table, entry));
    scalars.chain(tables).map(|(kind, entry)| (entry.name, (kind, entry))).collect()
});

/// Calls the kernel of the function `name`, with no checks and no casts.
pub(crate) fn apply(name: &str, args: Vec<Typed>, ty: HiveType) -> Result<Typed> {
    let udf = FUNCTIONS.get(name).and_then(|(_, function)| function.udf(ty.clone()));
    let udf = udf.ok_or_else(|| TypeError::Internal(format!("{name} has no kernel")))?;
    Ok(Typed::new(udf.call(args.into_iter().map(|arg| arg.expr).collect()), ty).folded())
}

pub(crate) fn find(name: &str, wanted: Kind) -> Result<&'static Function> {
    match FUNCTIONS.get(name) {
        Some((kind, function)) if *kind == wanted && !function.signature.is_empty() => Ok(function),
        _ => Err(misplaced(name)),
    }
}

/// Why `name` cannot be called where it was.
pub(crate) fn misplaced(name: &str) -> TypeError {
    TypeError::Invalid(match kind(name) {
        Some(Kind::Scalar) => format!("{name} is a scalar function, and cannot be used here"),
        Some(Kind::Aggregate) => format!("the aggregate function {name} cannot be used here"),
        Some(Kind::Window) => format!("{name} needs an OVER clause"),
        Some(Kind::Table) => format!("{name} makes rows: use it alone in SELECT, or in a LATERAL VIEW"),
        None if scalar::is_refused(name) => {
            return TypeError::Unsupported(format!("the function {name} is not supported"));
        }
        None => {
            let nearest = names().map(|known| (strsim::damerau_levenshtein(name, known), known)).min();
            match nearest.filter(|(distance, _)| *distance <= name.len().min(6) / 3) {
                Some((_, known)) => format!("unknown function {name}; did you mean {known}?"),
                None => format!("unknown function {name}"),
            }
        }
    })
}

/// Types a call of a scalar function or an operator, by its lower-case name.
pub fn call(name: &str, args: Vec<Typed>, cx: &Context) -> Result<Typed> {
    find(name, Kind::Scalar)?.resolve(args, cx)
}

/// Rebuilds a function that a plan refers to.
pub fn scalar_udf(name: &str) -> Option<Arc<ScalarUDF>> {
    let (name, returns) = name.split_once("::").map_or((name, None), |(name, ty)| (name, Some(ty)));
    let (_, function) = FUNCTIONS.get(name)?;
    function.udf(returns.map_or_else(|| function.usual_type(), |ty| ty.parse().ok())?)
}

/// Whether it is known that no row can make `expr` fail, so that it may see rows which a join would have dropped.
pub fn never_fails(expr: &Expr) -> bool {
    let is_safe = |udf: &str| {
        let mut safe = scalar::INFALLIBLE.into_iter().flatten().chain(crate::cast::KERNELS);
        safe.any(|function| {
            udf.split("::").next() == Some(function.name) && function.volatility != Volatility::Volatile
        })
    };
    matches!(expr.exists(|part| Ok(matches!(part, Expr::ScalarFunction(call) if !is_safe(call.name())))), Ok(false))
}

pub fn kind(name: &str) -> Option<Kind> {
    let function = FUNCTIONS.get(name).filter(|(_, function)| !function.signature.is_empty());
    (function.map(|(kind, _)| *kind))
        .or_else(|| aggregate::FUNCTIONS.iter().any(|entry| entry.name == name).then_some(Kind::Aggregate))
        .or_else(|| window::FUNCTIONS.iter().any(|entry| entry.name == name).then_some(Kind::Window))
}

/// The functions of one kind of work, for people to read.
pub struct Family {
    pub title: &'static str,
    /// Each function's name and signature.
    pub functions: Vec<(&'static str, &'static str)>,
}

pub fn families() -> Vec<Family> {
    fn family(title: &'static str, functions: impl Iterator<Item = (&'static str, &'static str)>) -> Family {
        Family { title, functions: functions.filter(|(_, signature)| !signature.is_empty()).collect() }
    }
    let listed =
        |&(title, functions): &(_, &[Function])| family(title, functions.iter().map(|f| (f.name, f.signature)));
    let others = [
        family("Aggregates", aggregate::FUNCTIONS.iter().map(|entry| (entry.name, entry.signature))),
        family("Window functions", window::FUNCTIONS.iter().map(|entry| (entry.name, entry.signature))),
        listed(&("Table functions", table::FUNCTIONS)),
    ];
    scalar::FAMILIES.iter().map(listed).chain(others).collect()
}

/// Every function and operator, sorted.
pub fn names() -> impl Iterator<Item = &'static str> {
    let mut names: Vec<_> = families().into_iter().flat_map(|family| family.functions).map(|(name, _)| name).collect();
    names.sort_unstable();
    names.into_iter()
}

/// The text of an argument that has to be a constant string.
pub(crate) fn required_str<'a>(function: &str, what: &str, arg: &'a Typed) -> Result<&'a str> {
    arg.constant_str().map_or_else(|| invalid!("{function}: {what} must be a constant string"), Ok)
}
