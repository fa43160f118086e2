//! The syntax tree.

use pipeshed_scalar::Scalar;

use crate::SqlType;

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectName {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub name: String,
}

impl ObjectName {
    pub fn schema(&self) -> &str {
        self.schema.as_deref().unwrap_or("dbo")
    }
}

impl std::fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}.{}", self.schema(), self.name)
    }
}

pub struct Statement {
    pub line: usize,
    pub kind: StatementKind,
}

pub enum StatementKind {
    Query(Query),
    Change(Change),
    Block(Vec<Statement>),
    If {
        condition: Expression,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    IdentityInsert {
        table: ObjectName,
        is_on: bool,
    },
    Use(String),
    /// `PRINT`, and options that are set to what the stand-in does anyway.
    Nothing,
}

/// A statement that writes.
pub enum Change {
    Insert { table: ObjectName, columns: Vec<String>, rows: InsertedRows },
    Update { table: ObjectName, assignments: Vec<(String, Option<Expression>)>, filter: Option<Expression> },
    Delete { table: ObjectName, filter: Option<Expression> },
    Truncate(ObjectName),
    CreateSchema(String),
    CreateTable { table: ObjectName, columns: Vec<ColumnDefinition>, constraints: Vec<Constraint> },
    AddConstraints { table: ObjectName, constraints: Vec<Constraint> },
    DropTables { tables: Vec<ObjectName>, if_exists: bool },
}

pub enum InsertedRows {
    /// None is `DEFAULT`.
    Values(Vec<Vec<Option<Expression>>>),
    Query(Box<Query>),
    Defaults,
}

pub struct ColumnDefinition {
    pub name: String,
    pub sql_type: SqlType,
    pub nullable: Option<bool>,
    /// Seed and step.
    pub identity: Option<(i64, i64)>,
}

pub enum Constraint {
    Index {
        name: Option<String>,
        kind: IndexKind,
        columns: Vec<String>,
    },
    /// The expression is kept as text, and bound anew by each insert.
    Default {
        column: String,
        expression: String,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum IndexKind {
    PrimaryKey,
    Unique,
    Plain,
}

pub struct Query {
    pub first: Select,
    /// Each with whether it is `UNION ALL`.
    pub unions: Vec<(bool, Select)>,
    /// Each with whether it is descending.
    pub order: Vec<(Expression, bool)>,
}

pub struct Select {
    pub is_distinct: bool,
    pub top: Option<Expression>,
    pub items: Vec<SelectItem>,
    pub from: Vec<Join>,
    pub filter: Option<Expression>,
    pub groups: Vec<Expression>,
    pub having: Option<Expression>,
}

pub enum SelectItem {
    /// With its qualifier, if any.
    All(Vec<String>),
    One(Expression, Option<String>),
}

/// A table, and how it joins those before it.
pub struct Join {
    pub keyword: &'static str,
    pub source: RowSource,
    pub alias: Option<String>,
    pub on: Option<Expression>,
}

pub enum RowSource {
    Table(ObjectName),
    Query(Box<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

pub enum Expression {
    Literal(Scalar<'static>, SqlType),
    Column(Vec<String>),
    Negate(Box<Expression>),
    Arithmetic(Box<Expression>, Vec<(Operator, Expression)>),
    /// The name is in upper case. `COUNT(*)` has no arguments.
    Call {
        name: String,
        is_distinct: bool,
        arguments: Vec<Expression>,
    },
    Cast {
        value: Box<Expression>,
        to: SqlType,
        style: Option<u64>,
        is_try: bool,
    },
    Case {
        operand: Option<Box<Expression>>,
        branches: Vec<(Expression, Expression)>,
        otherwise: Option<Box<Expression>>,
    },
    Subquery(Box<Query>),
    Condition(Box<Condition>),
}

pub enum Condition {
    /// The operator is spelled as SQLite has it.
    Compare(Expression, &'static str, Expression),
    /// `AND` or `OR`.
    Logical(&'static str, Vec<Expression>),
    Not(Expression),
    IsNull(Expression),
    Between(Expression, Expression, Expression),
    InList(Expression, Vec<Expression>),
    InQuery(Expression, Query),
    Like {
        value: Expression,
        pattern: Expression,
        escape: Option<Expression>,
    },
    Exists(Query),
}

impl From<Condition> for Expression {
    fn from(condition: Condition) -> Expression {
        Expression::Condition(Box::new(condition))
    }
}
