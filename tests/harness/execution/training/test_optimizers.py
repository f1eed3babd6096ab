import copy

import pytest
import safetensors.torch
import torch
from torch import nn

from harness.execution.training.optimizers import Optimizer
from harness.suite.tables import Train


def network(layout):
    layers = [nn.Conv2d(1, 8, 3), nn.Conv2d(8, 16, 3), nn.Conv2d(16, 8, 1), nn.ConvTranspose2d(8, 8, 2, 2)]
    return nn.Sequential(*layers).to(memory_format=layout)


def optimizer_of(model, name="muon"):
    return Optimizer(list(model.parameters()), Train("l2", 1, 1.0, optimizer=name))


def step(model, optimizer, seed, lr=0.01):
    x = torch.randn(4, 1, 12, 12, generator=torch.Generator().manual_seed(seed))
    (model(x) - x.repeat(1, 8, 2, 2)[..., :16, :16]).square().mean().backward()
    optimizer.step(lr)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_muon_moves_hidden_kernels_as_torch_moves_matrices_and_adam_moves_the_rest(layout):
    model = network(layout)
    before, with_adam = copy.deepcopy(model), copy.deepcopy(model)
    gradients = {}
    for index in (1, 3):
        model[index].weight.register_hook(lambda gradient, index=index: gradients.update({index: gradient.clone()}))
    step(model, optimizer_of(model), 0)
    step(with_adam, optimizer_of(with_adam, "adam"), 0)
    for index, gradient in gradients.items():
        matrix = before[index].weight.detach().flatten(1).clone()
        matrix.grad = gradient.flatten(1)
        torch.optim.Muon([matrix], 0.01, weight_decay=0, momentum=0.9, adjust_lr_fn="match_rms_adamw").step()
        torch.testing.assert_close(model[index].weight.flatten(1), matrix, atol=5e-4, rtol=0)
        assert (model[index].weight - with_adam[index].weight).abs().max() > 5e-3
    assert all(torch.equal(model[index].weight, with_adam[index].weight) for index in (0, 2))
    assert all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_muon_goes_on_exactly_from_its_stored_state(layout):
    model = network(layout)
    step(model, optimizer := optimizer_of(model), 0)
    stored = safetensors.torch.save({name: value.contiguous() for name, value in optimizer.state().items()})
    resumed = optimizer_of(other := copy.deepcopy(model))
    resumed.restore(safetensors.torch.load(stored))
    step(model, optimizer, 1)
    step(other, resumed, 1)
    assert all(map(torch.equal, model.parameters(), other.parameters()))


@pytest.mark.usefixtures("without_figures")
def test_any_model_trains_with_muon(run_tiny):
    options = ["models.net.width=8", "train.steps=40", "train.lr=0.01", "train.loss=log_l2"]
    psnr = run_tiny("train.optimizer=muon", *options).psnr.mean(["seed", "image"])
    assert psnr.sel(model="net") > psnr.sel(model="identity") + 3
