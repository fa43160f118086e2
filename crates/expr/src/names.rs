//! Names as ADF compares them: without case.

pub fn same_name(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        return left.eq_ignore_ascii_case(right);
    }
    left.chars().flat_map(char::to_lowercase).eq(right.chars().flat_map(char::to_lowercase))
}

/// The candidate that `name` is most likely a slip for.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let tolerance = (name.chars().count() / 3).clamp(1, 6);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 2 * tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// A sentence for a name that was not found: the likely one, or else those that exist.
pub fn suggest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let candidates = Vec::from_iter(candidates);
    if let Some(likely) = closest(name, candidates.iter().copied()) {
        return format!("Did you mean '{likely}'?");
    }
    let listed = Vec::from_iter(candidates.iter().take(SHOWN).map(|name| format!("'{name}'"))).join(", ");
    match candidates.len() {
        0 => "There are none.".to_owned(),
        1 => format!("There is only {listed}."),
        count if count > SHOWN => format!("There are {listed} and {} more.", count - SHOWN),
        _ => format!("There are {listed}."),
    }
}
