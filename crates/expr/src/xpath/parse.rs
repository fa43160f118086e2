//! Checks an XPath's limits on its tokens, and respells what the library's lexer would misread.

use xmloxide::xpath::ast::Expr;
use xmloxide::xpath::lexer::{Lexer, Token, XPathError};

use crate::error::shorten;

const MAX_BYTES: usize = 64 << 10;
/// The library recurses once for each operator in a chain, and a dozen times for each bracket.
const MAX_TOKENS: usize = 500;
const MAX_NESTING: usize = 32;

/// The names in the result are escaped, for [`crate::xml::names::decode`].
pub(super) fn parse(path: &str) -> Result<Expr, String> {
    let explain = |error: XPathError| shorten(&error.message, 200);
    within(path.len(), MAX_BYTES, "bytes")?;
    let tokens = Lexer::new(&escape_names(path)).tokenize().map_err(explain)?;
    within(tokens.len(), MAX_TOKENS, "tokens")?;
    let mut nesting = 0_usize;
    for token in &tokens {
        match token {
            Token::LeftParen | Token::LeftBracket => nesting += 1,
            Token::RightParen | Token::RightBracket => nesting = nesting.saturating_sub(1),
            _ => {}
        }
        within(nesting, MAX_NESTING, "levels")?;
    }
    xmloxide::xpath::parser::parse(&spell(&tokens)).map_err(explain)
}

fn within(count: usize, limit: usize, what: &str) -> Result<(), String> {
    if count > limit { Err(format!("the XPath has more than the limit of {limit} {what}")) } else { Ok(()) }
}

/// The lexer knows only ASCII names.
fn escape_names(path: &str) -> String {
    let mut escaped = String::with_capacity(path.len());
    let mut quote = None;
    for character in path.chars() {
        match (quote, character) {
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, _)
                if character == '_' || (!character.is_ascii() && xmlparser::XmlCharExt::is_xml_name(&character)) =>
            {
                escaped += &format!("_x{:08X}_", u32::from(character));
                continue;
            }
            _ => {}
        }
        escaped.push(character);
    }
    escaped
}

/// The lexer misses the wildcard in `a or *`, and the function in `2 * count(a)`.
fn spell(tokens: &[Token]) -> String {
    let mut after_operator = false;
    let words = tokens.iter().map(|token| {
        let is_wildcard = after_operator && *token == Token::Star;
        after_operator =
            !is_wildcard && matches!(token, Token::And | Token::Or | Token::Div | Token::Mod | Token::Star);
        match token {
            Token::Star if is_wildcard => "child::*".to_owned(),
            Token::Star => "* --".to_owned(),
            Token::Literal(text) if text.contains('"') => format!("'{text}'"),
            _ => token.to_string(),
        }
    });
    Vec::from_iter(words).join(" ")
}
