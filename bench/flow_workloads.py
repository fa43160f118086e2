"""Pipelines that move no data, so that they time the engine and its run history. These have no peer."""

from collections.abc import Callable

from contest import PIPESHED, Contender
from factory import MAIN, Factory, Json, activity, expression, for_each, in_sequence
from process import Failure

CHILD = "Child"
CHILD_STEPS = 3
# A variable may not be set from itself, so a count passes back and forth between two.
COUNTERS = ("even", "odd")


def counting(steps: int, start: str) -> Json:
    """A pipeline in which each step adds one to what the step before it left."""
    activities = []
    value = start
    for step in range(1, steps + 1):
        counter = COUNTERS[step % 2]
        total = expression(f"@string(add({value}, 1))")
        activities.append(activity("SetVariable", f"Step {step}", variableName=counter, value=total))
        value = f"int(variables('{counter}'))"
    return {"activities": in_sequence(activities), "variables": {name: {"type": "String"} for name in COUNTERS}}


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what}: {found!r:.200}, not {wanted!r:.200}")


def recorded_variables(factory: Factory, pipeline: str, runs: int, steps: int) -> list[Json]:
    """What each run of the pipeline left in its variables, once the history shows that all its steps succeeded."""
    ids = [run["runId"] for run in factory.ask("runs", "list") if run["pipelineName"] == pipeline]
    expect(f"runs of {pipeline}", len(ids), runs)
    variables = []
    for run_id in ids:
        run = factory.ask("runs", "show", run_id)
        expect(f"status of {pipeline}", run["status"], "Succeeded")
        succeeded = sum(step["status"] == "Succeeded" for step in run["activityRuns"])
        expect(f"steps of {pipeline} that succeeded", succeeded, steps)
        variables.append(run["variables"])
    return variables


def alone(factory: Factory, check: Callable[[], None]) -> list[Contender]:
    return [Contender(PIPESHED, factory.command("run", MAIN), check)]


def chain(factory: Factory, steps: int) -> list[Contender]:
    def check() -> None:
        (variables,) = recorded_variables(factory, MAIN, runs=1, steps=steps)
        expect("the count", variables[COUNTERS[steps % 2]], str(steps))

    factory.add("pipeline", MAIN, **counting(steps, "0"))
    return alone(factory, check)


def fan_out(factory: Factory, items: int) -> list[Contender]:
    def check() -> None:
        (variables,) = recorded_variables(factory, MAIN, runs=1, steps=items + 1)
        expect("the appended items", sorted(variables["seen"]), list(range(items)))

    append = activity("AppendVariable", "Append", variableName="seen", value=expression("@item()"))
    loop = for_each(f"@range(0, {items})", append)
    factory.add("pipeline", MAIN, activities=[loop], variables={"seen": {"type": "Array"}})
    return alone(factory, check)


def children(factory: Factory, runs: int) -> list[Contender]:
    def check() -> None:
        recorded_variables(factory, MAIN, runs=1, steps=runs + 1)
        left = recorded_variables(factory, CHILD, runs=runs, steps=CHILD_STEPS)
        counts = sorted(int(variables[COUNTERS[CHILD_STEPS % 2]]) for variables in left)
        expect("the children's counts", counts, [start + CHILD_STEPS for start in range(runs)])

    child = counting(CHILD_STEPS, "pipeline().parameters.start")
    factory.add("pipeline", CHILD, parameters={"start": {"type": "int"}}, **child)
    call = activity(
        "ExecutePipeline",
        "Call",
        pipeline={"type": "PipelineReference", "referenceName": CHILD},
        parameters={"start": expression("@item()")},
        waitOnCompletion=True,
    )
    factory.add("pipeline", MAIN, activities=[for_each(f"@range(0, {runs})", call)])
    return alone(factory, check)
