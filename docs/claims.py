"""The paper's claims, each beside what the shipped cubes say. Read the verdicts again whenever a cube changes."""

from typing import NamedTuple

from cells import budget, command, interval, macs, markdown, psnr_of, row, score, times

HOLDS, FAILS, UNTOLD = "**Holds**", "**Does not hold**", "**Cannot be told at this budget.**"
ABLATION, PAPER = "ablation-quick", "bsd68_sigma25_paper-small_crops"
TEN_DEGREES = "rotate(degrees=10)"


class Claim(NamedTuple):
    reported: str
    ours: str
    cubes: list[str]
    verdict: str


def _gain(model: str, over: str, cube: str = ABLATION) -> str:
    return interval(row(cube, model, baseline=over))


def _sweep_gain(cube: str, model: str, **point: object) -> str:
    return interval(row(cube, model, **point), "psnr_sweep_diff")


def _score() -> Claim:
    narrow, wide = row(PAPER, "m6"), row(PAPER, "m6_width64")
    return Claim(
        "M6 scores 27.41 dB, 1.86 under DnCNN",
        f"Width 64: {score(wide)} dB, {interval(wide)} to DnCNN. Width 32: {score(narrow)} dB, {interval(narrow)}",
        [PAPER],
        f"{HOLDS} under [the paper's protocol](#the-papers-protocol). A shorter training already reaches it.",
    )


def _stride_and_phase() -> Claim:
    return Claim(
        "Stride 1 gives +2.17 dB, phase +1.03 dB",
        f"Stride 1: {_gain('dense_modulus', 'invariant_modulus')} without phase, "
        f"{_gain('dense_cartesian', 'invariant_cartesian')} with it. "
        f"Phase: {_gain('dense_cartesian', 'dense_modulus')}",
        [ABLATION],
        f"{UNTOLD} Phase clearly helps. The sizes also depend on [the filters](#ablation).",
    )


def _polar_form() -> Claim:
    return Claim(
        "Polar form with a gate gives +0.02 dB",
        f"Both: {_gain('m6', 'dense_cartesian')}. Polar alone: {_gain('dense_polar', 'dense_cartesian')}. "
        f"Gate alone: {_gain('dense_cartesian_gated', 'dense_cartesian')}",
        [ABLATION],
        f"{UNTOLD} Here the polar form is behind, and it may just learn more slowly.",
    )


def _shuffles() -> Claim:
    psnr = psnr_of("shuffle-quick")
    penalty = psnr.sel(model="intact") - psnr
    trained, tested = (
        times(penalty.sel(model=f"{when}_phase"), penalty.sel(model=f"{when}_amplitude"))
        for when in ("trained", "tested")
    )
    return Claim(
        "Phase matters 5.14× more than amplitude",
        f"Shuffled in training, as in the paper: {trained}. In test only: {tested}",
        ["shuffle-quick"],
        f"{UNTOLD} Phase matters more in [both studies](#shuffles), as the paper says. The factor is open, since "
        "the amplitude's penalty is not clearly above zero.",
    )


def _robustness() -> Claim:
    cube = "robustness-ten_degrees"
    psnr = psnr_of(cube)
    drop = psnr.sel(perturbation="none") - psnr.sel(perturbation=f"{TEN_DEGREES} unmoved")
    m6, noisy = (times(drop.sel(model="dncnn"), drop.sel(model=model)) for model in ("m6", "identity"))
    moved = [
        interval(row(cube, model, perturbation=f"{TEN_DEGREES} moved"), "psnr_change") for model in ("m6", "dncnn")
    ]
    return Claim(
        "M6 is 1.55× more robust than DnCNN, at a turn of 10°",
        f"Against the unmoved truth: {m6}, and the noisy input {noisy}. "
        f"Against the moved truth M6 changes by {moved[0]}, DnCNN by {moved[1]}",
        [cube],
        f"{UNTOLD} At any budget, the ratio [comes from the scoring](#robustness): the fully trained DnCNN loses "
        "nothing against the moved truth.",
    )


def _stability() -> Claim:
    m6 = row("stability-quick", "m6")
    return Claim(
        "The encoder is Lipschitz-stable",
        f"Lower bounds, with no interval: features {m6.lipschitz_lower_bound_features:.2f}, "
        f"polar skips {m6.lipschitz_lower_bound_skips:,.0f}",
        ["stability-quick"],
        f"{HOLDS} for the features, as far as a search can tell. It does not carry over to the skips, whose phase "
        "jumps. Neither depends on training.",
    )


def _gates() -> Claim:
    m6 = row("stability-quick", "m6")
    variances = ", ".join(f"{m6[f'gate_variance_{level}']:.3f}" for level in range(3))
    return Claim(
        "Gates become constant: variance under 0.02",
        f"{variances} from fine to coarse. One gain per scale instead: {_gain('dense_polar_gain', 'm6')}",
        ["stability-quick", ABLATION],
        f"{UNTOLD} Here the variance is about that small, and constant gains are not clearly worse.",
    )


def _phase_losses() -> Claim:
    cube, loss = "phase_losses-quick", "l1=1.0, phase_tv=0.01, phase_alignment=0.01"
    fixed, learnable = (_sweep_gain(cube, model, loss=loss) for model in ("m6", "learnable"))
    return Claim(
        "The phase losses do not help: −0.02 dB",
        f"Fixed wavelets: {fixed}. Learnable wavelets: {learnable}",
        [cube],
        f"{HOLDS} at any budget for the paper's fixed wavelets, where these losses reach no parameter. With learnable "
        "wavelets (L = 4) and our loss weights they do harm, in this short training.",
    )


def _settings() -> Claim:
    depth, short_depth, slant = "depth-small_crops", "depth-best_two", "slant-best_two"
    fewer_scales = f"{_sweep_gain(depth, 'm6', J=2)}, or {_sweep_gain(short_depth, 'm6', J=2)} at `best_two`"
    rounder = _sweep_gain(slant, "m6", slant=1.0)
    return Claim(
        "J = 2 is best: +0.49 dB over 3. Slant 0.5 is best: 1 gives −0.36. Width saturates at 64: +0.24 over 32",
        f"J = 2: {fewer_scales}. Slant 1: {rounder}. Width 64: {_gain('m6_width64', 'm6', PAPER)}",
        [depth, short_depth, slant, PAPER],
        f"{UNTOLD} All three point the paper's way. Depth gains about the reported amount under the paper's "
        "protocol, but three seeds do not tell that from none. Slant differs by less than seeds do. "
        "J = 4, slant 0 and width 128 were not trained.",
    )


def _data_hunger() -> Claim:
    cube = "data_efficiency-quick"
    m6, dncnn = (_sweep_gain(cube, model, fraction=0.1) for model in ("m6", "dncnn"))
    return Claim(
        "On a tenth of the data, M6 loses 3.1× as much as DnCNN: 1.45 against 0.50 dB",
        f"Both from scratch: M6 {m6}, DnCNN {dncnn}",
        [cube],
        f"{UNTOLD} Neither model loses much here. A training this short may not run out of data.",
    )


def _cost() -> Claim:
    cube = "bsd68_sigma25-quick"
    m6, dncnn = row(cube, "m6"), row(cube, "dncnn")
    return Claim(
        "M6 takes half of DnCNN's operations",
        f"Exact counts: {m6.macs_learned / dncnn.macs:.2f} of DnCNN's {macs(dncnn)} MACs in the learned layers, "
        f"{m6.macs / dncnn.macs:.2f} with the encoder. CPU time: {m6.latency / dncnn.latency:.1f}×",
        [cube],
        f"{HOLDS} for the learned layers. {FAILS} for the whole model, or for CPU time. Neither depends on training.",
    )


def _dice() -> Claim:
    cube = "isic2017_256_cv-quick"
    m6, modulus = row(cube, "m6"), row(cube, "m6_modulus")
    return Claim(
        "Training Dice is 0.886 on ISIC 2018",
        f"On a resized ISIC 2017: {m6.train_dice:.3f} in training, {score(m6, 'dice', 3)} over five held-out folds. "
        f"Modulus skips: {interval(modulus, 'dice_diff', 3)}",
        [cube],
        f"{UNTOLD} We had only [the 2017 copy](segmentation.md#results), and trained for 5 epochs of 30.",
    )


IN_ORDER = [
    *(_score, _stride_and_phase, _polar_form, _shuffles, _robustness, _stability),
    *(_gates, _phase_losses, _settings, _data_hunger, _cost, _dice),
]


def _cells(claim: Claim) -> list[str]:
    budgets, commands = ("; ".join(dict.fromkeys(map(text, claim.cubes))) for text in (budget, command))
    return [claim.reported, claim.ours, claim.verdict, budgets, commands]


def claims() -> str:
    lines = ([number, *_cells(claim())] for number, claim in enumerate(IN_ORDER, 1))
    return markdown(["#", "Reported", "Ours [95%]", "Verdict", "Budget", "Command"], lines, 6)
