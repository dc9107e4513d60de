"""Gradients for ops that have whole functions inside them: `cond` and `while_loop`.

Which branch runs, or how many turns a loop takes, is not known when the gradient's nodes are made.
So the gradient is one op, `Backward`. When it runs, it does the computation over again, eagerly and
under a tape, and asks the tape.

Doing it again must not draw new random numbers, see newer Variable values, or repeat an assignment.
So the first run keeps a *journal* of what each op with state gave, and the rerun reads from that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from minitensor.autodiff.seeds import conjugates
from minitensor.autodiff.tape import GradientTape
from minitensor.autodiff.variable import ReadVariableOp
from minitensor.core import Array, EagerTensor, Gradients, Op, Spec, Step, Tensor, apply_many
from minitensor.core.context import context
from minitensor.core.dtypes import INEXACT, variant
from minitensor.graph.executor import Task, run_task
from minitensor.graph.nodes import Operation
from minitensor.graph.tracing.replay import replay
from minitensor.graph.tracing.tracer import Body
from minitensor.ops.shapes.reshaping import identity
from minitensor.runtime.placement import ANYWHERE, RULES

Journal = list[list[Spec]]
RunBody = Callable[[int, Sequence[Tensor]], Sequence[Tensor]]


@dataclass(frozen=True, eq=False)
class ControlFlow(Op):
    """An op that runs bodies. Its last output is the journal.

    Its inputs are its own, then what each body captured, and then a read of each Variable that the
    bodies use. Those reads are there only for gradients to flow through.
    """

    bodies: tuple[Body, ...]
    own_count: int
    results: tuple[Spec, ...]
    journaled: bool = True

    def drive(self, own: Sequence[Tensor], run: RunBody) -> Sequence[Tensor]:
        """The control flow itself, in plain Python. `run(i, arguments)` calls body number `i`."""
        raise NotImplementedError

    @property
    def stateful(self) -> bool:
        return any(body.effects for body in self.bodies)

    @property
    def variables(self) -> list[Any]:
        return list({id(v): v for body in self.bodies for v in body.variables}.values())

    def differentiable_variables(self) -> list[Any]:
        return [variable for variable in self.variables if variable.dtype in INEXACT]

    def add_node(self, own: Sequence[Tensor], name: str | None) -> Sequence[Tensor]:
        """Add the node, with all that its bodies take from outside as further inputs."""
        captured = [x for body in self.bodies for x in body.captured]
        reads = [variable.read_value() for variable in self.differentiable_variables()]
        return apply_many(self, [*own, *captured, *reads], name)[:-1]

    def infer(self, *inputs: Spec) -> tuple[Spec, ...]:
        return (*self.results, Spec((), variant))

    def forward(self, *arrays: Array) -> tuple[Array, ...]:
        inputs = [EagerTensor(array) for array in arrays]
        captured, journal = self._captured(inputs), Journal()

        def write_down(task: Task, values: list[Any]) -> None:
            run_task(task, values)
            if task.op.stateful:
                journal.append([values[place] for place in task.outputs])

        def run(i: int, arguments: Sequence[Tensor]) -> list[Tensor]:
            body, feeds = self.bodies[i], [x.spec for x in [*arguments, *captured[i]]]
            perform = write_down if self.journaled else run_task
            specs = body.plan_for(self.journaled).run(feeds, perform)
            return [EagerTensor(x.value) for x in specs]

        with context.override(graph=None, tapes=(), mode=context.eager):
            outputs = self.drive(inputs[: self.own_count], run)
        boxed = np.empty((), object)
        boxed[()] = journal
        return (*[x._array for x in outputs], boxed)

    def rerun(self, journal: Iterator[list[Spec]], inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        """Compute the same outputs as the first run did, where a tape can see every op."""
        captured, variables = self._captured(inputs), self.differentiable_variables()
        reads = dict(zip(map(id, variables), inputs[len(inputs) - len(variables) :], strict=True))

        def from_journal(node: Operation, arguments: list[Tensor]) -> Sequence[Tensor]:
            if isinstance(node.primitive, ReadVariableOp) and id(node.primitive.variable) in reads:
                arguments = [reads[id(node.primitive.variable)]]
            return apply_many(Remembered(node.primitive, tuple(next(journal))), arguments)

        return self.drive(
            inputs[: self.own_count],
            lambda i, arguments: replay(self.bodies[i], [*arguments, *captured[i]], from_journal),
        )

    def _captured(self, inputs: Sequence[Tensor]) -> list[list[Tensor]]:
        remaining = iter(inputs[self.own_count :])
        return [[next(remaining) for _ in body.captured] for body in self.bodies]

    def gradients(self, step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
        return _backward(self, step.outputs[-1], step.inputs, upstreams[:-1], wanted)


@dataclass(frozen=True, eq=False)
class Remembered(Op):
    """Gives what an op with state gave the first time, and has that op's gradient."""

    op: Op
    results: tuple[Spec, ...]

    def forward(self, *arrays: Array) -> tuple[Array, ...]:
        return tuple(result.value for result in self.results)

    def infer(self, *inputs: Spec) -> tuple[Spec, ...]:
        return self.results

    def gradients(self, step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
        return self.op.gradients(step, upstreams, wanted)


@dataclass(frozen=True, eq=False)
class Backward(Op):
    """The gradient of `op`. Its inputs are the journal, those of `op`, and the upstream gradients.

    It can itself be rerun, so it is its own gradient too, to any order.
    """

    op: ControlFlow | Backward
    wanted: tuple[bool, ...]  # for each input of `op`
    given: tuple[bool, ...]  # for each output of `op`, whether it has an upstream gradient

    def infer(self, journal: Spec, *inputs: Spec) -> tuple[Spec, ...]:
        return tuple(Spec(x.shape, x.dtype) for x in compress(inputs, self.wanted))

    def forward(self, journal: Array, *arrays: Array) -> tuple[Array, ...]:
        inputs = [EagerTensor(array) for array in arrays]
        with context.override(graph=None, tapes=(), mode=context.eager):
            return tuple(x._array for x in self.rerun(iter(journal.item()), inputs))

    def rerun(self, journal: Iterator[list[Spec]], inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        # Fresh objects, so that the tape takes each input for a separate source.
        own = [identity(x) for x in inputs[: len(self.wanted)]]
        sources = list(compress(own, self.wanted))
        with GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources)
            targets = list(compress(self.op.rerun(journal, own), self.given))
        found: list[Tensor] = tape.gradient(targets, sources, inputs[len(own) :], "zero")
        return found

    def gradients(self, step: Step, upstreams: Gradients, wanted: list[bool]) -> Gradients:
        return [None, *_backward(self, step.inputs[0], step.inputs[1:], upstreams, wanted[1:])]


RULES.update(dict.fromkeys([ControlFlow, Remembered, Backward], ANYWHERE))


def _backward(
    op: ControlFlow | Backward,
    journal: Tensor,
    inputs: Sequence[Tensor],
    upstreams: Gradients,
    wanted: list[bool],
) -> Gradients:
    # The tape inside `Backward` takes and gives complex gradients as a user's does.
    given = [x for x in conjugates(upstreams) if x is not None]
    backward = Backward(op, tuple(wanted), tuple(x is not None for x in upstreams))
    found = iter(conjugates(apply_many(backward, [journal, *inputs, *given])))
    return [next(found) if is_wanted else None for is_wanted in wanted]
