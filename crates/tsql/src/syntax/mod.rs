//! A parser for the T-SQL that the stand-in runs, and for nothing else: what it does not know, it refuses by name.
//!
//! It is our own because statements without semicolons end only where T-SQL's reserved words say so, which
//! parsers for many dialects get wrong, and because a tree this small cannot hold a clause that is then ignored.

pub mod ast;
mod cursor;
mod definition;
mod expression;
mod lexer;
mod query;
mod statement;

pub use ast::ObjectName;

use self::ast::{Expression, Statement};
use self::cursor::Cursor;
use crate::Result;

/// The batches of a script, split at `GO`. Each is parsed only when it is reached, as SQL Server's tools do it.
pub fn parse_script(text: &str) -> Result<impl Iterator<Item = Result<Vec<Statement>>>> {
    let tokens = lexer::tokenize(text)?;
    let batches = Vec::from_iter(tokens.split(|token| token.kind == lexer::Kind::Go).map(<[_]>::to_vec));
    Ok(batches.into_iter().map(|tokens| Cursor::new(text, tokens).whole(Cursor::statements)))
}

pub fn parse_expression(text: &str) -> Result<Expression> {
    Cursor::new(text, lexer::tokenize(text)?).whole(Cursor::expression)
}

pub fn parse_type(text: &str) -> Result<crate::SqlType> {
    Cursor::new(text, lexer::tokenize(text)?).whole(|cursor| cursor.sql_type(1))
}

/// Brackets a name so that it stays a name, whatever is in it.
pub fn quote_name(name: &str) -> String {
    format!("[{}]", name.replace(']', "]]"))
}

impl ObjectName {
    /// Reads `T`, `dbo.T` or `[dbo].[T]`.
    pub fn parse(text: &str) -> Result<ObjectName> {
        Cursor::new(text, lexer::tokenize(text)?).whole(Cursor::object_name)
    }
}
