"""Runs on the Temporal server that `.ci/services` starts, with their history in its PostgreSQL. There is no peer."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from contest import FAILURES, PIPESHED, Result, Scratch
from factory import MAIN, Factory, Json, activity, expression, for_each
from flow_workloads import post, posting
from process import Failure, expect, measure
from receiver import Receiver
from server_postgres import Postgres

NAME = "temporal"
NEEDS = "`.ci/services bench/run`"
SLOW_CALLS, SLOW_SECONDS = 320, 0.5
CHAIN, FAN_OUT, PURE_ITEMS, CHILDREN = 100, 1000, 100_000, 200
# The most that ADF allows, which is more than two workers take at once.
BATCH = 50


def available() -> bool:
    return "PIPESHED_TEST_TEMPORAL" in os.environ and Postgres.available()


@dataclass(frozen=True)
class Cluster:
    factory: Factory
    scratch: Scratch
    variables: list[str]

    def command(self, *words: str) -> list[str]:
        return [
            "env",
            "-i",
            *self.variables,
            *self.factory.command(*words, "--temporal", os.environ["PIPESHED_TEST_TEMPORAL"]),
        ]

    @contextmanager
    def worker(self, name: str) -> Iterator[None]:
        log = self.scratch.root / f"{name}.log"
        command = self.command("worker", "--state", str(self.scratch.root / name))
        with log.open("wb") as sink, subprocess.Popen(command, stderr=sink) as process:
            try:
                while "Worker started" not in log.read_text():
                    if process.poll() is not None:
                        raise Failure(log.read_text())
                    time.sleep(0.05)
                yield
            finally:
                process.terminate()

    def seconds(self, pipeline: str, activities: int) -> float:
        """Of the whole `pipeshed run`."""
        took = measure(self.command("run", pipeline, "--json"), self.scratch.log).wall_s
        run = json.loads(self.scratch.log.read_text().splitlines()[-1])
        expect(
            f"activities of {pipeline}", sum(each["status"] == "Succeeded" for each in run["activityRuns"]), activities
        )
        return took


def wide_loop(items: int, body: Json) -> Json:
    loop = for_each(f"@range(0, {items})", body)
    loop["typeProperties"]["batchCount"] = BATCH
    return loop


def add_pipelines(factory: Factory, quick: Receiver, slow: Receiver) -> None:
    keep = activity("SetVariable", "Keep", variableName="last", value=expression("@string(item())"))
    child = {"referenceName": MAIN, "type": "PipelineReference"}
    call = activity("ExecutePipeline", "Call", pipeline=child, waitOnCompletion=True)
    factory.add("pipeline", MAIN, activities=[])
    factory.add("pipeline", "Slow", activities=[wide_loop(SLOW_CALLS, post("Post", "item()", slow))])
    factory.add("pipeline", "Chain", **posting(CHAIN, "0", quick))
    factory.add("pipeline", "FanOut", activities=[wide_loop(FAN_OUT, post("Post", "item()", quick))])
    factory.add("pipeline", "Children", activities=[wide_loop(CHILDREN, call)])
    factory.add("pipeline", "Pure", activities=[wide_loop(PURE_ITEMS, keep)], variables={"last": {"type": "String"}})


def figures(cluster: Cluster, quick: Receiver, slow: Receiver) -> dict[str, float]:
    def posts(pipeline: str, count: int, receiver: Receiver, containers: int = 1) -> float:
        took = cluster.seconds(pipeline, count + containers)
        receiver.check(count)
        return took

    with cluster.worker("first"):
        cluster.seconds(MAIN, 0)
        on_one = posts("Slow", SLOW_CALLS, slow)
        costs = {
            "An empty run, ms": cluster.seconds(MAIN, 0) * 1000,
            f"ms an activity, in a chain of {CHAIN} POSTs": posts("Chain", CHAIN, quick, 0) / CHAIN * 1000,
            f"ms an activity, in a loop of {FAN_OUT:,} POSTs": posts("FanOut", FAN_OUT, quick) / FAN_OUT * 1000,
            f"ms a child run, in a loop of {CHILDREN}": cluster.seconds("Children", CHILDREN + 1) / CHILDREN * 1000,
            f"ms a SetVariable, in a loop of {PURE_ITEMS:,}": cluster.seconds("Pure", PURE_ITEMS + 1)
            / PURE_ITEMS
            * 1000,
        }
        with cluster.worker("second"):
            on_two = posts("Slow", SLOW_CALLS, slow)
    slow_calls = f"Seconds for {SLOW_CALLS} calls of {SLOW_SECONDS} s"
    return {f"{slow_calls}, one worker": on_one, f"{slow_calls}, two": on_two, "Times as fast": on_one / on_two} | costs


def hold(factory: Factory, scratch: Scratch, runs: int) -> Result:
    result, quick, slow = Result(NAME, PIPESHED), Receiver(scratch.undo), Receiver(scratch.undo, SLOW_SECONDS)
    add_pipelines(factory, quick, slow)
    try:
        for _ in range(runs):
            # A new history has queues of its own, in which no worker that has ended is waited for.
            with ExitStack() as undo:
                db = Postgres(Scratch(scratch.root, undo))
                db.create()
                variables = [f"PIPESHED_HISTORY={db.url}", f"PIPESHED_HISTORY_KEY={secrets.token_hex(32)}"]
                result.runs.append(figures(Cluster(factory, scratch, variables), quick, slow))
    except FAILURES as error:
        result.failure = str(error)
    return result
