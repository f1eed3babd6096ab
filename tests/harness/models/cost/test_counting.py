from functools import cache

import pytest
import torch
from torch import nn
from torch.nn import functional

import harness
from harness.models.cost import count

IMAGE = torch.rand(1, 1, 32, 32)
PIXELS = 32 * 32


class Function(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


def convolution(inputs=1, outputs=8, **options):
    return nn.Conv2d(inputs, outputs, 3, **{"padding": 1, "bias": False} | options)


@pytest.mark.parametrize("padding", [1, "same"])
def test_convolution(padding):
    found = count(convolution(padding=padding), IMAGE)
    assert (found.parameters, found.macs_learned, found.macs_fixed, found.uncounted) == (72, 73_728, 0, ())


def test_dncnn_layers_cost_the_published_figure_with_batch_norm_folded():
    middle = [layer for _ in range(15) for layer in (convolution(64, 64), nn.BatchNorm2d(64), nn.ReLU())]
    found = count(nn.Sequential(convolution(1, 64), nn.ReLU(), *middle, convolution(64, 1)), IMAGE)
    assert round(found.macs_learned * 16 / 1e9, 2) == 9.08
    assert found.macs_fixed == 0


@pytest.mark.parametrize(
    ("function", "macs"),
    [
        (lambda x: torch.fft.fft2(x), 1.25 * PIXELS * 10),
        (lambda x: torch.fft.ifft2(torch.complex(x, x)), 2.5 * PIXELS * 10),
        (lambda x: torch.fft.irfft2(torch.fft.rfft2(x), s=(32, 32)), 2 * 1.25 * PIXELS * 10),
        (lambda x: torch.fft.rfft(x, dim=-2), 1.25 * PIXELS * 5),
        (lambda x: torch.fft.rfft2(x, s=(64, 64)), 1.25 * 4 * PIXELS * 12),
        (lambda x: torch.fft.fftn(x), 1.25 * PIXELS * 10),
        (lambda x: torch.complex(x, x) * torch.complex(x, x), 4 * PIXELS),
        (lambda x: torch.complex(x, x).abs(), 3 * PIXELS),
        (lambda x: (x * 2 + 1).sqrt(), 3 * PIXELS),
        (lambda x: torch.mul(x, 2, out=torch.empty(1, 2, 32, 32)[:, :1]), PIXELS),
        (lambda x: functional.avg_pool2d(x, 3, 1, 1), 9 * PIXELS),
        (lambda x: functional.conv2d(x, torch.ones(8, 1, 3, 3), padding=1), 73_728),
        (lambda x: torch.ones(32, 32) @ x.expand(1, 5, 32, 32), 5 * 32 * PIXELS),
        (lambda x: functional.pad(x, [1] * 4, "reflect").flip(-1).relu(), 0),
    ],
)
def test_fixed_work(function, macs):
    found = count(Function(lambda _, x: function(x)), IMAGE)
    assert (found.macs_learned, found.macs_fixed, found.uncounted) == (0, macs, ())


def test_a_fixed_filter_on_learned_features_is_fixed_and_frozen_weights_are_learned():
    def forward(self, x):
        gathered = torch.empty(1, 1, 32, 32)
        gathered[:, :1] = x
        return functional.conv2d(self.first(gathered), torch.ones(1, 8, 1, 1))

    found = count(Function(forward, first=convolution().requires_grad_(False)), IMAGE)
    assert (found.macs_learned, found.macs_fixed) == (73_728, 8 * PIXELS)


def test_attention_is_learned():
    layer = nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    found = count(Function(lambda self, x: self.layer(x[0]), layer=layer), IMAGE)
    assert found.macs_learned == (4 + 2 + 4) * 32**3
    assert found.uncounted == ()


def test_filters_built_on_first_use_are_free_and_their_cache_stays_clean():
    @cache
    def gains(shape):
        return torch.ones(shape).exp()

    assert count(Function(lambda _, x: x * gains(x.shape[-2:])), IMAGE).macs_fixed == PIXELS
    assert gains.cache_info().currsize == 1


def test_parts_of_a_model_that_returns_a_prediction():
    def forward(self, x):
        return harness.Prediction(self.head(self.levels[0](x) + self.levels[1](x)), gates=[x])

    found = count(
        Function(forward, levels=nn.ModuleList([convolution(), convolution()]), head=convolution(8, 1)), IMAGE
    )
    assert {name: (part.parameters, part.macs) for name, part in found.parts.items()} == {
        "levels": (144, 2 * 73_728),
        "head": (72, 73_728),
    }
    assert found.macs == 3 * 73_728 + 8 * PIXELS


def test_an_unknown_operation_is_named():
    assert count(Function(lambda _, x: torch.lgamma(x)), IMAGE).uncounted == ("lgamma",)


def test_numpy_makes_the_count_incomplete():
    assert count(Function(lambda _, x: torch.from_numpy(x.numpy() * 2)), IMAGE).uncounted == ("work outside torch",)


def test_a_failed_trace_is_named_and_leaves_the_model_as_it_was():
    def forward(self, x):
        if torch.jit.is_tracing():
            raise RuntimeError
        return self.layer(x)

    model = Function(forward, layer=nn.BatchNorm2d(1))
    found = count(model, IMAGE)
    assert found.parameters == 2
    assert "tracing failed" in found.uncounted[0]
    assert model.layer.training and model.layer.num_batches_tracked == 0 and not model.layer._forward_hooks


def test_m6_costs_the_papers_figure_and_its_encoder_is_not_free():
    found = count(harness.build("model", "m6", in_channels=1, out_channels=1), IMAGE)
    assert (found.parameters, round(found.macs_learned * 16 / 1e9, 2), found.uncounted) == (263_456, 4.31, ())
    assert found.parts["encoder"].macs_learned == 0
    assert found.parts["encoder"].macs_fixed > 0.9 * found.macs_fixed > 0
