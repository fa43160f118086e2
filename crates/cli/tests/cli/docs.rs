//! The parts of the manual that follow from the code.

#[test]
fn the_support_page_has_the_tables_of_what_is_declared() {
    let tables = pipeshed_activities::support::to_markdown();
    assert!(include_str!("../../../../docs/support.md").contains(&tables), "docs/support.md should hold:\n\n{tables}");
}

#[test]
fn every_diagnostic_code_has_an_entry() {
    let page = include_str!("../../../../docs/checks.md");
    for code in pipeshed_factory::Code::ALL {
        assert!(page.contains(&format!("| `{}` |", code.name())), "{}", code.name());
    }
}
