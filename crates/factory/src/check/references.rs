//! A reference names something that exists, and passes what that declares.

use pipeshed_expr::{same_name, suggest};

use crate::{Code, Diagnostic, Factory, Reference, ResourceKind};

pub fn check(factory: &Factory, reference: &Reference, found: &mut Vec<Diagnostic>) {
    let Reference { kind, name, span, .. } = reference;
    let Some(definition) = factory.definition(reference) else {
        let is_service = *kind == ResourceKind::LinkedService;
        if is_service && factory.supplied_services.iter().any(|supplied| same_name(supplied, name)) {
            return;
        }
        let declare = format!("Declare it in the environment, under [linked-services]: \"{name}\" = \"local\"");
        let names = factory.names(*kind);
        return found.push(if reference.is_placeholder {
            let help = if is_service { declare } else { "Give its parameters values under [arm-parameters].".into() };
            Code::NeedsValue
                .at(span, format!("The template leaves {} '{name}' to be supplied.", kind.noun()))
                .help(help)
        } else {
            let is_slip = pipeshed_expr::closest(name, names.iter().copied()).is_some();
            let help = if is_service && !is_slip { declare } else { suggest(name, names) };
            Code::UnknownReference.at(span, format!("There is no {} named '{name}'.", kind.noun())).help(help)
        });
    };
    let declared = match (factory.resource(*kind, name), factory.pipelines.get(name)) {
        _ if definition.is_unreadable || definition.has_gap("parameters") || *kind == ResourceKind::DataFlow => return,
        (Some(resource), _) => &resource.parameters,
        (None, Some(pipeline)) => &pipeline.parameters,
        (None, None) => return,
    };
    for (argument, span) in reference.arguments.iter().filter(|(argument, _)| declared.find(argument).is_none()) {
        let message = format!("The {} '{name}' has no parameter '{argument}', so this value is ignored.", kind.noun());
        found.push(Code::UnknownArgument.at(span, message).help(suggest(argument, declared.names())));
    }
}
