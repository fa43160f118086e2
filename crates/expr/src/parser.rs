//! The grammar of one expression. Open brackets wait on a list rather than on the call stack.

use std::ops::Range;
use std::sync::Arc;

use crate::error::quoted;
use crate::tree::{Kind, Node, NodeId};
use crate::{Error, Value, functions};

/// Parses `source[range]`, adds its nodes to `nodes` and returns the outermost.
pub(crate) fn parse(source: &Arc<str>, range: Range<usize>, nodes: &mut Vec<Node>) -> Result<NodeId, Error> {
    Parser { source, at: range.start, end: range.end, nodes, open: Vec::new() }.expression()
}

enum Open {
    Call { name: Range<usize>, arguments: Vec<NodeId> },
    Index { target: NodeId, optional: bool },
}

struct Parser<'a> {
    source: &'a Arc<str>,
    at: usize,
    end: usize,
    nodes: &'a mut Vec<Node>,
    open: Vec<Open>,
}

impl<'a> Parser<'a> {
    fn expression(mut self) -> Result<NodeId, Error> {
        // `None` means that a bracket or a comma was just read, so an operand comes next.
        let mut finished = None;
        loop {
            finished = match finished {
                None => self.operand()?,
                Some(node) if self.has_accessor(node) => self.accessor(node)?,
                Some(node) => match self.open.pop() {
                    Some(open) => self.continue_bracket(open, node)?,
                    None if self.peek().is_none() => return Ok(node),
                    None => return Err(self.expected("the end of the expression")),
                },
            };
        }
    }

    fn operand(&mut self) -> Result<Option<NodeId>, Error> {
        let first = self.peek();
        let start = self.at;
        let value = match first {
            Some('\'') => self.string()?,
            Some('0'..='9' | '+' | '-' | '.') => self.number()?,
            _ => {
                let name = self.name("a value or a function call")?;
                if self.eat('(') {
                    if self.eat(')') {
                        return Ok(Some(self.add_call(name, Vec::new())));
                    }
                    self.open.push(Open::Call { name, arguments: Vec::new() });
                    return Ok(None);
                }
                self.at = name.end;
                self.keyword(name)?
            }
        };
        Ok(Some(self.add(Kind::Literal(value), start)))
    }

    fn has_accessor(&mut self, node: NodeId) -> bool {
        !matches!(self.nodes[node].kind, Kind::Literal(_)) && matches!(self.peek(), Some('?' | '.' | '['))
    }

    fn accessor(&mut self, target: NodeId) -> Result<Option<NodeId>, Error> {
        let optional = self.eat('?');
        if self.eat('[') {
            self.open.push(Open::Index { target, optional });
            return Ok(None);
        }
        if !self.eat('.') {
            return Err(self.expected("'.' or '[' after '?'"));
        }
        let name = self.name("a property name")?;
        let key = self.add(Kind::Literal(self.source[name.clone()].into()), name.start);
        Ok(Some(self.add_access(target, key, optional)))
    }

    fn continue_bracket(&mut self, open: Open, node: NodeId) -> Result<Option<NodeId>, Error> {
        match open {
            Open::Index { target, optional } if self.eat(']') => Ok(Some(self.add_access(target, node, optional))),
            Open::Index { .. } => Err(self.expected("']'")),
            Open::Call { name, mut arguments } => {
                arguments.push(node);
                if self.eat(')') {
                    Ok(Some(self.add_call(name, arguments)))
                } else if self.eat(',') {
                    self.open.push(Open::Call { name, arguments });
                    Ok(None)
                } else {
                    Err(self.expected(&format!("',' or ')' in the call of {}()", &self.source[name])))
                }
            }
        }
    }

    fn keyword(&self, name: Range<usize>) -> Result<Value, Error> {
        let word = &self.source[name.clone()];
        let message = match word.to_ascii_lowercase().as_str() {
            "true" => return Ok(true.into()),
            "false" => return Ok(false.into()),
            "null" => return Ok(Value::NULL),
            _ if functions::find(word).is_some() => format!("the function {word} needs parentheses: {word}(...)"),
            _ => format!(
                "{} is not a value or a function call. Text goes in single quotes, and a string that really \
                 starts with @ is written with @@",
                quoted(word)
            ),
        };
        Err(Error::new(self.source, name, message))
    }

    fn string(&mut self) -> Result<Value, Error> {
        let start = self.at;
        // A doubled quote looks like two literals that touch.
        while let Some(inside) = self.rest().strip_prefix('\'') {
            let unclosed = || Error::new(self.source, start..self.end, "the string has no closing quote");
            self.at += inside.find('\'').ok_or_else(unclosed)? + 2;
        }
        Ok(self.source[start + 1..self.at - 1].replace("''", "'").into())
    }

    fn number(&mut self) -> Result<Value, Error> {
        let start = self.at;
        let mut previous = 'e';
        let text = self.take_while(|character| {
            let is_sign = matches!(character, '+' | '-') && matches!(previous, 'e' | 'E');
            previous = character;
            is_sign || character.is_ascii_alphanumeric() || character == '.'
        });
        let fail = |reason| Error::new(self.source, start..self.at, format!("{} {reason}", quoted(text)));
        let float = text.parse::<f64>().ok().filter(|float| float.is_finite());
        match float {
            None => Err(fail("is not a number")),
            Some(float) if text.contains(['.', 'e', 'E']) => Ok(float.into()),
            Some(_) => text.parse::<i64>().map(Value::from).map_err(|_| fail("does not fit a 64-bit integer")),
        }
    }

    fn name(&mut self, expected: &str) -> Result<Range<usize>, Error> {
        let is_symbol = |character| matches!(character, '_' | '$');
        if !self.peek().is_some_and(|first| first.is_alphabetic() || is_symbol(first)) {
            return Err(self.expected(expected));
        }
        let start = self.at;
        self.take_while(|character| character.is_alphanumeric() || is_symbol(character));
        Ok(start..self.at)
    }

    fn add_call(&mut self, name: Range<usize>, arguments: Vec<NodeId>) -> NodeId {
        let (function, start) = (functions::find(&self.source[name.clone()]), name.start);
        self.add(Kind::Call { function, name, arguments }, start)
    }

    fn add_access(&mut self, target: NodeId, key: NodeId, optional: bool) -> NodeId {
        self.add(Kind::Access { target, key, optional }, self.nodes[target].span.start)
    }

    fn add(&mut self, kind: Kind, start: usize) -> NodeId {
        self.nodes.push(Node { kind, span: start..self.at });
        self.nodes.len() - 1
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..self.end]
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|character| !wanted(character)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// The next character, after skipping whitespace.
    fn peek(&mut self) -> Option<char> {
        self.take_while(char::is_whitespace);
        self.rest().chars().next()
    }

    fn eat(&mut self, punctuation: char) -> bool {
        let found = self.peek() == Some(punctuation);
        self.at += usize::from(found);
        found
    }

    fn expected(&mut self, what: &str) -> Error {
        let Some(found) = self.peek() else {
            return Error::new(self.source, self.at..self.at, format!("expected {what}, but the expression ends"));
        };
        let hint = match found {
            '"' | '‘' | '’' | '“' | '”' => ". Strings go in straight single quotes",
            '@' => ". Inside an expression, a call needs no @",
            '+' | '*' | '=' | '<' | '>' | '&' | '|' | '!' => {
                ". There are no operators: use add(), equals() and the like"
            }
            '-' => ". Subtract with sub(), and write a name that has a hyphen as ['a-b']",
            '/' => ". To mix text and expressions, write @{...} around each expression",
            _ => "",
        };
        let message = format!("expected {what}, but found {}{hint}", quoted(found.encode_utf8(&mut [0; 4])));
        Error::new(self.source, self.at..self.at + found.len_utf8(), message)
    }
}
