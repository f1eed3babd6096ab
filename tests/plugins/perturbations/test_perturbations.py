import pytest
import torch

import harness

SIGMA = 25 / 255
GEOMETRIC = [
    ("translate", {"pixels": 2.5, "direction": 30}),
    ("rotate", {"degrees": 30}),
    ("affine", {"strain": 0.2}),
    ("elastic", {"pixels": 4}),
]


def perturb(case, name, seed=0, **options):
    return harness.build("perturbation", name, **options)(case, torch.Generator().manual_seed(seed))


def noisy(clean):
    return harness.Case(clean + SIGMA * torch.randn_like(clean), clean)


def displacement(name, **options):
    """Warps an image of its own coordinates: (x, y) in pixels, on the inner region."""
    rows, columns = torch.meshgrid(torch.arange(128.0), torch.arange(192.0), indexing="ij")
    ramps = torch.stack([columns, rows])
    moved = perturb(harness.Case(ramps, torch.zeros(1, 128, 192).long()), name, **options).input
    return (moved - ramps)[:, 32:-32, 32:-32]


def test_a_whole_translation_is_an_exact_shift():
    case = noisy(torch.rand(3, 20, 30))
    result = perturb(case, "translate", pixels=5)
    truth, valid = result.targets["moved"]
    torch.testing.assert_close(result.input[..., 5:], case.input[..., :-5], atol=1e-4, rtol=0)
    torch.testing.assert_close(truth[..., 5:], case.target[..., :-5], atol=1e-4, rtol=0)
    assert valid[:, 5:].all() and not valid[:, :5].any()


def test_a_direction_of_90_degrees_moves_up():
    case = noisy(torch.rand(1, 20, 30))
    moved = perturb(case, "translate", pixels=3, direction=90).input
    torch.testing.assert_close(moved[:, :-3], case.input[:, 3:], atol=1e-4, rtol=0)


def test_a_quarter_turn_is_rigid_and_anticlockwise_on_an_oblong_image():
    case = noisy(torch.rand(1, 20, 30))
    result = perturb(case, "rotate", degrees=90)
    torch.testing.assert_close(result.input[..., 5:25], case.input[..., 5:25].rot90(1, (1, 2)), atol=1e-4, rtol=0)
    assert result.targets["moved"][1].sum() == 400


@pytest.mark.parametrize(("name", "options"), GEOMETRIC)
def test_strength_zero_changes_nothing(name, options):
    case = noisy(torch.rand(1, 21, 34))
    result = perturb(case, name, **dict.fromkeys(options, 0))
    torch.testing.assert_close(result.input, case.input, atol=1e-4, rtol=0)
    assert result.targets["moved"][1].all()


@pytest.mark.parametrize(("name", "options"), GEOMETRIC)
def test_the_two_scores_differ_only_in_the_truth(name, options):
    case = noisy(torch.rand(1, 40, 60))
    targets = perturb(case, name, **options).targets
    assert torch.equal(targets["unmoved"][0], case.target)
    assert torch.equal(targets["unmoved"][1], targets["moved"][1])
    assert 0.5 < targets["moved"][1].float().mean() < 1


@pytest.mark.parametrize(("name", "options"), GEOMETRIC)
def test_the_noise_keeps_its_level_and_stays_white(name, options):
    result = perturb(noisy(torch.full((1, 256, 256), 0.5)), name, **options)
    noise = (result.input - result.targets["moved"][0])[0, 32:-32, 32:-32] / SIGMA
    assert noise.std() == pytest.approx(1, abs=0.02)
    assert (noise[1:] * noise[:-1]).mean().abs() < 0.02
    assert (noise[:, 1:] * noise[:, :-1]).mean().abs() < 0.02


def test_interpolated_noise_loses_a_third_and_is_correlated():
    result = perturb(noisy(torch.full((1, 256, 256), 0.5)), "rotate", degrees=10, noise="interpolated")
    noise = (result.input - 0.5)[0] / SIGMA
    assert noise.std() == pytest.approx(2 / 3, abs=0.02)
    assert (noise[1:] * noise[:-1]).mean() / noise.var() == pytest.approx(0.25, abs=0.03)


def test_a_clipped_input_stays_clipped():
    case = noisy(torch.rand(1, 40, 40))
    moved = perturb(harness.Case(case.input.clamp(0, 1), case.target), "rotate", degrees=10).input
    assert (moved.min(), moved.max()) == (0, 1)


def test_the_strain_is_the_largest_singular_value():
    field = displacement("affine", strain=0.1)
    matrix = torch.stack([field.diff(dim=2).mean((1, 2)), field.diff(dim=1).mean((1, 2))])
    assert torch.linalg.matrix_norm(matrix, 2) == pytest.approx(0.1, abs=1e-4)


def test_an_elastic_deformation_has_its_size_and_does_not_fold():
    field = displacement("elastic", pixels=8, spacing=32)
    across, down = field.diff(dim=2)[:, 1:], field.diff(dim=1)[..., 1:]
    assert ((1 + across[0]) * (1 + down[1]) - across[1] * down[0]).min() > 0
    assert field.square().sum(0).mean().sqrt() == pytest.approx(7.0, abs=0.01)


@pytest.mark.parametrize(("name", "options"), GEOMETRIC[2:])
def test_chance_comes_from_the_generator_alone(name, options):
    case = noisy(torch.rand(1, 40, 40))
    first, again, other = (perturb(case, name, seed, **options).input for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize(("name", "options"), GEOMETRIC)
def test_a_mask_of_another_size_and_aspect_moves_with_its_image(name, options):
    coarse = torch.tensor([0, 2, 5])[torch.randint(3, (1, 1, 4, 4))].float()
    image, mask = (torch.nn.functional.interpolate(coarse, size)[0] for size in [(64, 64), (192, 320)])
    result = perturb(harness.Case(image, mask.long()), name, **options)
    truth, valid = result.targets["moved"]
    assert truth.dtype == torch.int64 and set(truth.unique().tolist()) == {0, 2, 5}
    assert valid.shape == (192, 320)
    at_input_centres = truth[:, 1::3, 2::5]
    unblended = torch.isin(result.input, torch.tensor([0.0, 2.0, 5.0]))
    assert (at_input_centres == result.input)[unblended].float().mean() > 0.999


def test_an_invalid_pixel_counts_neither_where_it_was_nor_where_it_lands():
    valid = torch.ones(4, 10, dtype=torch.bool)
    valid[:, 4] = False
    case = harness.Case(torch.rand(1, 4, 10), torch.zeros(1, 4, 10).long(), valid)
    result = perturb(case, "translate", pixels=2).targets["moved"][1]
    assert (~result[0]).nonzero().flatten().tolist() == [0, 1, 4, 6]


def test_moving_the_whole_image_out_is_refused():
    with pytest.raises(harness.InputError, match="no pixel to score"):
        perturb(noisy(torch.rand(1, 8, 8)), "translate", pixels=9)


def test_a_folding_deformation_is_refused():
    with pytest.raises(harness.InputError, match="raise spacing"):
        harness.build("perturbation", "elastic", pixels=9)


def test_noise_is_left_to_the_task():
    perturbation = harness.build("perturbation", "noise", sigma=50)
    case = noisy(torch.rand(1, 8, 8))
    assert perturbation.task_options == {"sigma": 50}
    assert perturbation(case, torch.Generator()).input is case.input
