"""The training loop, with its curve, validation and checkpoints."""

import math
import os
import statistics
import time
from collections.abc import Generator, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...models.devices import this_machine, threads_to_resume
from ...models.predictors import ModelPredictor
from ...models.rebuilding import trained_signature
from ...plan.freshness import fresh, reads_of
from ...plan.runs import Training
from ...store.records import Checkpoint, History, Machine, Signature, Trained
from ...store.store import Store, under
from ..control import Stopped
from ..evaluation.scoring import Scorer
from ..lockstep import TRAINING, Member, Turn, Turns
from .learner import Learner

CURVE_POINTS = 100
MOST_STEPS_PER_POINT = 100
VALIDATION, STEP = range(2)


def train(training: Training, store: Store, member: Member) -> Turns:
    """Goes on from the last checkpoint, and leaves the finished weights in the store."""
    loop = _Loop(training, store, member)
    try:
        yield from loop.run()
    except Stopped:
        loop.save_checkpoint()
        raise
    except FloatingPointError:
        store.remove(Checkpoint, training.key)  # It may hold NaN already, which would doom every later try.
        raise
    loop.learner.require_rebuildable()
    weights = loop.best or loop.learner.model.state_dict()
    signature, arguments = None, dict(loop.learner.task.model_arguments)
    if training.model.is_foreign:
        values = trained_signature(training.model, arguments, training.seed, lambda it: it.load_state_dict(weights))
        signature = Signature(arguments, values) if values else None
    about = vars(loop.checkpoint(weights))
    store.write(training.key, Trained(**about, description=training.description, signature=signature))
    store.remove(Checkpoint, training.key)


class _Loop:
    def __init__(self, training: Training, store: Store, member: Member) -> None:
        self.training, self.store, self.member, device = training, store, member, member.device
        self.learner = Learner(training, device, store.cache, member.common)
        member.share(self.learner.model, training.model.is_foreign)
        self.history = History()
        self.best: dict[str, Tensor] = {}
        self.losses: list[Tensor] = []
        if checkpoint := fresh(store, Checkpoint, training.key, training.specs):
            self.history = replace(checkpoint.history, made_on=checkpoint.history.made_on or [Machine()])
            self.best = under("best.", checkpoint.tensors)
            self.losses = list(checkpoint.tensors["losses"].to(device))
            self.learner.restore(checkpoint.tensors)
            self.learner.inert = set(self.history.inert_losses)
            member.use_threads(threads_to_resume(self.history.made_on[0], device))
            member.control.say(f"{member.title}: going on from step {self.history.step}")
        if (machine := this_machine(device)) not in self.history.made_on:
            self.history.made_on.append(machine)
        self.saved_at, self.counted_to = time.monotonic(), member.seconds

    def run(self) -> Turns:
        history, patience = self.history, self.training.train.patience
        interval = float(os.environ.get("HARNESS_CHECKPOINT_SECONDS", 60))
        for index in range(history.step, self.training.steps):
            # Before the step, so that a run that stopped within a validation resumes with that validation.
            yield from self.review()
            if patience and history.validations_since_best >= patience:
                break
            yield self.turn(STEP)
            if time.monotonic() - self.saved_at >= interval:
                self.save_checkpoint()
            self.losses.append(self.learner.step(index))
            history.step = index + 1
            if index == 0:
                self.learner.require_rebuildable()  # Now too, so that no training is spent on a model that is not.
        yield from self.review()
        if not all(tensor.isfinite().all() for tensor in self.learner.model.parameters()):
            raise FloatingPointError("the weights became NaN or infinite in the last step. Try a lower train.lr")

    def turn(self, *place: int) -> Turn:
        return Turn((TRAINING, self.history.step, *place), "training", self.history.step, self.training.steps)

    def review(self) -> Turns:
        """Adds a point to the curve if one is due."""
        step, steps, validations = self.history.step, self.training.steps, self.training.train.validations
        validate = bool(self.training.val) and step * validations // steps > (step - 1) * validations // steps
        steps_per_point = min(math.ceil(steps / CURVE_POINTS), MOST_STEPS_PER_POINT)
        if self.losses and (validate or step == steps or step % steps_per_point == 0):
            yield from self.add_point(validate)

    def add_point(self, validate: bool) -> Turns:
        point = {"step": self.history.step, "loss": float(torch.stack(self.losses).mean())}
        if not math.isfinite(point["loss"]):
            raise FloatingPointError(f"the loss became NaN or infinite by step {point['step']}. Try a lower train.lr")
        if validate:
            point[f"val_{self.training.val_metric.name}"] = yield from self.validate()
        self.history.curve.append(point)
        self.losses = []

    def validate(self) -> Generator[Turn, None, float]:
        assert self.training.val is not None
        model, task, device, history = self.learner.model, self.learner.task, self.learner.device, self.history
        metric = self.training.val_metric.build(**task.model_arguments)
        scorer = Scorer(
            ModelPredictor(model.eval(), device), task, device, self.training.seed, {"val": metric}, by_content=True
        )
        scores = []
        for index, image in enumerate(self.training.val.images):
            yield self.turn(VALIDATION, index)
            scores.append(scorer.score(image).scores["val"]["unmoved"])
        model.train()
        score = statistics.fmean(scores)
        signed = score if metric.higher_is_better else -score
        history.validations_since_best += 1
        if history.best_score is None or signed > history.best_score:
            history.best_step, history.best_score, history.validations_since_best = history.step, signed, 0
            if self.training.train.select == "best":
                self.best = {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}
        return score

    def checkpoint(self, tensors: Mapping[str, Tensor]) -> Checkpoint:
        now = self.member.seconds
        self.history.seconds, self.counted_to = self.history.seconds + now - self.counted_to, now
        self.history.inert_losses = sorted(self.learner.inert)
        about: dict[str, Any] = {"title": self.member.title, "steps": self.training.steps, "history": self.history}
        return Checkpoint(**about, tensors=tensors, reads=reads_of(self.training.specs))

    def save_checkpoint(self) -> None:
        tensors = self.learner.state() | {f"best.{name}": tensor for name, tensor in self.best.items()}
        tensors["losses"] = torch.stack(self.losses) if self.losses else torch.empty(0)
        self.store.write(self.training.key, self.checkpoint(tensors))
        self.saved_at = time.monotonic()
