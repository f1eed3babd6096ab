"""A model with its losses and optimiser. All chance in a step comes from the seed and the step's number."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ...models.devices import full_float32, seed_everything
from ...models.rebuilding import require_rebuildable, starting_seed
from ...plan.runs import Training
from ...registry.contracts.calling import prediction_of
from ...registry.contracts.experiments import Batch
from ...registry.contracts.networks import Prediction
from ...registry.contracts.offers import BatchesOffers
from ...registry.spec import Spec
from ...store.hashing import seed_from
from ...store.store import under
from .optimizers import Optimizer


class Learner:
    def __init__(
        self, training: Training, device: torch.device, cache: Path, common: dict[Any, Any] | None = None
    ) -> None:
        """`common` is shared by trainings with the same batches, which then hold their images once."""
        self.training, self.device = training, device
        self.task = training.task.build(cache=cache)
        samples = [image.sample for image in training.images.images]
        common = {} if common is None or training.task.is_foreign else common  # A user's batches may have a state.
        if "batches" not in common:
            common["batches"] = self.task.batches(samples, training.train.crop, device)
        self.batches = common["batches"]
        self.prepare = BatchesOffers.of(self.batches).prepare
        seed_everything(starting_seed(training.seed), device)
        self.model: nn.Module = training.model.build(**self.task.model_arguments).to(device)
        self.example = self._batch([0], torch.Generator()).input
        with torch.no_grad():
            example = prediction_of(self.model.eval(), self.example.clone())
        task_terms = self._terms(training.task_losses, example=example)

        def task_loss(prediction: Prediction, target: Tensor) -> Any:
            return sum(weight * loss(prediction, target) for weight, loss in task_terms.values())

        self.terms = self._terms(training.losses, example=example, task_loss=task_loss)
        owners = {name: loss for name, (_, loss) in self.terms.items() if isinstance(loss, nn.Module)}
        self.trained = nn.ModuleDict({"model": self.model, "losses": nn.ModuleList(owners.values())}).train()
        parameters = [parameter for parameter in self.trained.parameters() if parameter.requires_grad]
        self.optimizer = Optimizer(parameters, training.train)
        self.inert: set[str] = set(self.terms)
        """The loss terms that have reached no parameter so far."""

    def _terms(self, losses: Sequence[tuple[float, Spec]], **supplied: Any) -> dict[str, tuple[float, Any]]:
        built = {spec.name: (weight, spec.build(**self.task.model_arguments, **supplied)) for weight, spec in losses}
        return {
            name: (w, loss.to(self.device) if isinstance(loss, nn.Module) else loss)
            for name, (w, loss) in built.items()
        }

    def _batch(self, positions: Sequence[int], generator: torch.Generator) -> Batch:
        drawn = self.batches(positions, generator)
        return drawn if isinstance(drawn, Batch) else Batch(*drawn)

    def require_rebuildable(self) -> None:
        training = self.training
        require_rebuildable(self.model, training.model, self.task.model_arguments, training.seed, self.example)

    @full_float32()
    def step(self, index: int) -> Tensor:
        """Returns the loss, still on the device, so that a step never waits for it."""
        train, seed = self.training.train, self.training.seed
        seed_everything(seed_from("step", seed, index), self.device)
        generator = torch.Generator().manual_seed(seed_from("batch", seed, index))
        batch = self._batch(self._positions(index), generator)
        if self.prepare:
            self.prepare(self._positions(index + 1))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=train.precision == "bfloat16"):
            prediction = prediction_of(self.model, batch.input, **batch.context)
            prediction = prediction._replace(output=prediction.output.float())
            values = {name: weight * loss(prediction, batch.target) for name, (weight, loss) in self.terms.items()}
        self.inert -= {name for name, value in values.items() if value.requires_grad}
        total = torch.stack([value.float() for value in values.values()]).sum()
        if not total.requires_grad:
            raise ValueError(
                f"no term of the loss ({', '.join(values)}) reaches a parameter, so nothing can be learned"
            )
        total.backward()
        self.optimizer.step(train.lr * lr_factor(index, self.training.steps, train.warmup))
        return total.detach()

    def _positions(self, index: int) -> list[int]:
        """Each epoch visits every image once."""
        count, batch = len(self.training.images.images), self.training.train.batch
        places = (divmod(place, count) for place in range(index * batch, (index + 1) * batch))
        return [_epoch_order(self.training.seed, epoch, count)[place] for epoch, place in places]

    def state(self) -> dict[str, Tensor]:
        return self.trained.state_dict(prefix="trained.") | self.optimizer.state()

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        self.trained.load_state_dict(under("trained.", tensors))
        self.optimizer.restore(tensors)


def lr_factor(index: int, steps: int, warmup: int) -> float:
    """A cosine from 1 to 0 over all steps, under a linear ramp for the first `warmup`."""
    return min(1, (index + 1) / (warmup + 1)) * (1 + math.cos(math.pi * index / steps)) / 2


@lru_cache(maxsize=2)
def _epoch_order(seed: int, epoch: int, count: int) -> list[int]:
    return torch.randperm(count, generator=torch.Generator().manual_seed(seed_from("epoch", seed, epoch))).tolist()
