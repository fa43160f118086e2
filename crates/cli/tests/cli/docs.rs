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

#[test]
fn the_commands_that_the_manual_marks_as_tested_succeed() {
    let (root, mut count) = (std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), 0);
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in
        pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")).chain([root.join("README.md")])
    {
        let (text, scratch) = (std::fs::read_to_string(&page).unwrap(), crate::scratch::Scratch::empty());
        let mut folder = scratch.path("");
        for line in text
            .split("<!-- tested -->\n```sh\n")
            .skip(1)
            .flat_map(|rest| rest.lines().take_while(|line| *line != "```"))
        {
            let words = shlex::split(line).unwrap();
            match &Vec::from_iter(words.iter().map(String::as_str))[..] {
                ["cd", inner] => folder.push(inner),
                ["pipeshed", words @ ..] => {
                    let finished = crate::scratch::finish(scratch.command(words).current_dir(&folder));
                    assert_eq!(finished.status, 0, "{}: {line}\n{finished:#?}", page.display());
                    count += 1;
                }
                _ => {}
            }
        }
    }
    assert!(count > 10, "only {count} commands were found");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let finished = crate::scratch::Scratch::empty().call(&["completions", "fish"]);
    crate::scratch::assert_mentions(&finished.out, &["rerun", "from-failure"]);
}
