//! A REST source's `paginationRules`: which request comes next, if any.

use std::collections::HashSet;

use pipeshed_connect::http::{Reply, Request, parse_url};
use pipeshed_connect::{Error, Result};
use pipeshed_factory::Settings;
use pipeshed_formats::json::Page;

/// So many equal replies in a row mean that the server ignores what changes in the request.
const MOST_REPEATS: usize = 20;

enum Slot {
    Url,
    Parameter(String),
    Header(String),
    /// With its braces, wherever it stands in the URL or the headers.
    Placeholder(String),
}

struct Range {
    placeholder: String,
    next: i64,
    end: Option<i64>,
    step: i64,
}

pub struct Paging {
    template: Request,
    headers: Vec<(String, String)>,
    ranges: Vec<Range>,
    /// Each with where its value is in the last reply.
    links: Vec<(Slot, String)>,
    /// Pairs of a place in the reply and a condition.
    ends: Vec<(String, String)>,
    most: Option<u64>,
    follows_link_header: bool,
    sent: HashSet<blake3::Hash>,
    repeats: (Option<blake3::Hash>, usize),
}

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let rest = text.get(..start.len()).filter(|own| own.eq_ignore_ascii_case(start)).map(|_| &text[start.len()..])?;
    rest.strip_prefix('.').or_else(|| rest.strip_prefix("['")?.strip_suffix("']")).or(rest.is_empty().then_some(rest))
}

/// None if it is not there, and then None if it is null.
fn find(place: &str, reply: &Reply, page: &Page<'_>) -> Result<Option<Option<String>>> {
    match after(place, "Headers") {
        Some(name) => Ok(reply.header(name).map(|value| Some(value.to_owned()))),
        None => Ok(page.find(place)?.map(|found| found.text())),
    }
}

impl Paging {
    pub fn new(rules: &Settings, template: Request, headers: Vec<(String, String)>) -> Result<Paging> {
        let (ranges, links, ends, sent, repeats) = Default::default();
        let most = rules.count("MaxRequestNumber").map_err(Error::setting)?;
        let follows_link_header = rules.flag("supportRFC5988").map_err(Error::setting)? == Some(true);
        let mut paging = Paging { template, headers, ranges, links, ends, most, follows_link_header, sent, repeats };
        for (key, value) in rules
            .texts()
            .into_iter()
            .filter(|(key, _)| !["maxrequestnumber", "supportrfc5988"].contains(&&*key.to_ascii_lowercase()))
        {
            paging.add(&key, value.trim()).ok_or_else(|| {
                Error::setting(format!("The pagination rule '{key}' = '{value}' is none that ADF has."))
            })?;
        }
        Ok(paging)
    }

    fn add(&mut self, key: &str, value: &str) -> Option<()> {
        let is_place = |place: &str| place.starts_with('$') || after(place, "Headers").is_some();
        if let Some(place) = key.strip_prefix("EndCondition:") {
            let is_known = ["Empty", "NonExist", "Exist"].contains(&value) || value.starts_with("Const:");
            return (is_known && is_place(place)).then(|| self.ends.push((place.into(), value.into())));
        }
        let slot = match [after(key, "AbsoluteUrl"), after(key, "QueryParameters"), after(key, "Headers")] {
            named if let Some(name) = named.iter().flatten().find(|name| name.starts_with('{')) => {
                Slot::Placeholder((*name).into())
            }
            [Some(""), ..] => Slot::Url,
            [_, Some(name), _] => Slot::Parameter(name.into()),
            [.., Some(name)] => Slot::Header(name.into()),
            _ => return None,
        };
        match (
            value.strip_prefix("RANGE:").map(|range| Vec::from_iter(range.split(':').map(str::trim))).as_deref(),
            slot,
        ) {
            (Some([start, end, step]), Slot::Placeholder(placeholder)) => {
                let end = if end.is_empty() { None } else { Some(end.parse().ok()?) };
                self.ranges.push(Range {
                    placeholder,
                    next: start.parse().ok()?,
                    end,
                    step: step.parse().ok().filter(|step| *step != 0)?,
                });
            }
            (None, slot) if is_place(value) && !matches!(slot, Slot::Placeholder(_)) => {
                self.links.push((slot, value.into()))
            }
            _ => return None,
        }
        Some(())
    }

    /// With the ranges' present values.
    pub fn first(&mut self) -> Result<Request> {
        let fill = |text: &str| {
            self.ranges.iter().fold(text.to_owned(), |text, Range { placeholder, next, .. }| {
                text.replace(placeholder, &next.to_string())
                    .replace(&placeholder.replace('{', "%7B").replace('}', "%7D"), &next.to_string())
            })
        };
        let mut request = Request { url: parse_url(&fill(self.template.url.as_str()))?, ..self.template.clone() };
        self.headers
            .iter()
            .filter(|(name, _)| !name.eq_ignore_ascii_case("accept"))
            .try_for_each(|(name, value)| request.set_header(name, &fill(value)))?;
        request.body = fill(&String::from_utf8_lossy(&request.body)).into();
        Ok(request)
    }

    pub fn after(&mut self, last: Request, reply: &Reply, page: &Page<'_>, text: &str) -> Result<Option<Request>> {
        self.sent.insert(last.digest());
        if self.most.is_some_and(|most| self.sent.len() as u64 >= most) || self.has_ended(reply, page)? {
            return Ok(None);
        }
        let Some(next) = self.next(&last, reply, page)? else { return Ok(None) };
        let digest = Some(blake3::hash(text.as_bytes()));
        self.repeats = (digest, if self.repeats.0 == digest { self.repeats.1 + 1 } else { 0 });
        let is_endless = self.most.is_none() && self.ranges.iter().all(|range| range.end.is_none());
        match self.sent.contains(&next.digest()) {
            // It would only be read again, until the most is reached.
            true if self.most.is_some() => Ok(None),
            true => Err(last
                .failure("RestPaginationLoop", "The next page is one that has been read. The pages would never end.")),
            false if is_endless && self.repeats.1 >= MOST_REPEATS => Err(last.failure(
                "RestPaginationLoop",
                "Each page is the same. Add an 'EndCondition' to the pagination rules.",
            )),
            false => Ok(Some(next)),
        }
    }

    fn has_ended(&self, reply: &Reply, page: &Page<'_>) -> Result<bool> {
        for (place, condition) in &self.ends {
            let found = find(place, reply, page)?;
            let is_met = match (condition.as_str(), &found) {
                ("Empty", Some(Some(text))) => {
                    text.trim_start_matches(['[', '{']).trim_end_matches([']', '}']).trim().is_empty()
                }
                ("Empty", _) | ("NonExist", None) | ("Exist", Some(_)) => true,
                (other, Some(Some(text))) => {
                    other.strip_prefix("Const:").is_some_and(|wanted| wanted.eq_ignore_ascii_case(text))
                }
                _ => false,
            };
            if is_met {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn next(&mut self, last: &Request, reply: &Reply, page: &Page<'_>) -> Result<Option<Request>> {
        if self.ranges.is_empty() && self.links.is_empty() {
            let link = next_link(reply).filter(|_| self.follows_link_header);
            return link.map(|link| Ok(Request { url: reply.resolve(link)?, ..last.clone() })).transpose();
        }
        for range in &mut self.ranges {
            let is_within =
                |next: &i64| range.end.is_none_or(|end| if range.step > 0 { *next <= end } else { *next >= end });
            let Some(next) = range.next.checked_add(range.step).filter(is_within) else { return Ok(None) };
            range.next = next;
        }
        let mut next = self.first()?;
        for (slot, place) in &self.links {
            let Some(value) = find(place, reply, page)?.flatten().filter(|value| !value.is_empty()) else {
                return Ok(None);
            };
            match slot {
                Slot::Url => next.url = reply.resolve(&value)?,
                Slot::Header(name) => next.set_header(name, &value)?,
                Slot::Parameter(name) | Slot::Placeholder(name) => {
                    let is_other = |pair: &&str| {
                        url::form_urlencoded::parse(pair.as_bytes()).next().is_some_and(|(own, _)| own != *name)
                    };
                    let others =
                        Vec::from_iter(next.url.query().unwrap_or_default().split('&').filter(is_other)).join("&");
                    next.url.set_query(Some(&others));
                    next.url.query_pairs_mut().append_pair(name, &value);
                }
            }
        }
        Ok(Some(next))
    }
}

/// As in `<https://a/?page=2>; rel="next", <...>; rel="last"`.
fn next_link(reply: &Reply) -> Option<&str> {
    let links = reply
        .headers
        .get_all("link")
        .into_iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split('<'));
    let is_next = |rest: &str| {
        let relations = rest.split([';', ',']).filter_map(|parameter| parameter.trim().strip_prefix("rel="));
        relations.flat_map(|names| names.trim_matches('"').split(' ')).any(|name| name.eq_ignore_ascii_case("next"))
    };
    links.filter_map(|link| link.split_once('>')).find(|(_, rest)| is_next(rest)).map(|(target, _)| target)
}
