//! XPath 1.0, with no variables and no prefixes bound.
//!
//! The XPath crates each bring a tree of their own and put no bound on recursion or work. This one runs on
//! [`crate::xml`], which keeps what `xpath()` must print.

mod axes;
mod evaluate;
mod library;
mod parse;

pub(crate) use evaluate::{Item, evaluate};

enum Expression {
    Number(f64),
    Text(String),
    Call(&'static library::Function, Vec<Expression>),
    Negate(Box<Expression>),
    /// Operators of one precedence, applied from the left. A list keeps `1+1+...` from nesting.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    Root,
    ContextNode,
    Filter(Box<Expression>, Vec<Expression>),
    Path(Box<Expression>, Vec<Step>),
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Union,
}

struct Step {
    axis: axes::Axis,
    test: axes::Test,
    predicates: Vec<Expression>,
}
