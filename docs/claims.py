"""The paper's claims, each beside what the shipped cubes say. Read the verdicts again whenever a cube changes."""

from typing import NamedTuple

import numpy as np
from cells import interval, macs, markdown, row

import harness

UNTOLD = "**Cannot be told at this budget.**"
NOT_RUN = "**Not tested yet.**"
RESAMPLES = 2000


class Claim(NamedTuple):
    reported: str
    suite: str
    ours: str = ""
    verdict: str = NOT_RUN


def _gain(model: str, over: str) -> str:
    return interval(row("ablation-quick", model, baseline=over))


def _robustness_ratio(perturbation: str) -> str:
    """DnCNN's drop over M6's, with an interval from resampling the images."""
    psnr = harness.load_results("shipped:robustness-quick").psnr.sel(model=["dncnn", "m6"]).mean("seed")
    drops = (psnr.sel(perturbation="none") - psnr.sel(perturbation=perturbation)).transpose("model", "image").values
    images = np.random.default_rng(0).integers(drops.shape[1], size=(RESAMPLES, drops.shape[1]))
    low, high = np.quantile(np.divide(*drops[:, images].mean(2)), [0.025, 0.975])
    return f"{np.divide(*drops.mean(1)):.2f} [{low:.2f}, {high:.2f}]"


def _claims() -> list[Claim]:
    m6, dncnn = row("bsd68_sigma25-quick", "m6"), row("bsd68_sigma25-quick", "dncnn")
    stability = row("stability-quick", "m6")
    variances = [stability[f"gate_variance_{level}"] for level in range(3)]
    moved = [row("robustness-quick", model, perturbation="rotate(degrees=10) moved") for model in ("m6", "dncnn")]
    return [
        Claim(
            "M6 scores 27.41 dB, 1.86 under DnCNN",
            "bsd68_sigma25",
            f"{m6.psnr:.2f} dB, {interval(m6)}, under the `standard` protocol",
            f"{UNTOLD} The `paper` protocol has not been run.",
        ),
        Claim(
            "Stride 1 gives +2.17 dB, phase +1.03 dB",
            "ablation",
            f"Stride 1: {_gain('dense_modulus', 'invariant_modulus')} without phase, "
            f"{_gain('dense_cartesian', 'invariant_cartesian')} with it. "
            f"Phase: {_gain('dense_cartesian', 'dense_modulus')}",
            f"{UNTOLD} Here phase gives more, and stride 1 less.",
        ),
        Claim(
            "Polar form with a gate gives +0.02 dB",
            "ablation",
            f"Both: {_gain('m6', 'dense_cartesian')}. Polar alone: {_gain('dense_polar', 'dense_cartesian')}. "
            f"Gate alone: {_gain('dense_cartesian_gated', 'dense_cartesian')}",
            f"{UNTOLD} Here the polar form is behind.",
        ),
        Claim("Phase matters 5.14× more than amplitude", "shuffle"),
        Claim(
            "M6 is 1.55× more robust than DnCNN",
            "robustness",
            f"At 10°, {_robustness_ratio('rotate(degrees=10) unmoved')}× against the unmoved truth. Against the moved "
            f"truth M6 changes by {interval(moved[0], 'psnr_change')} dB, DnCNN by {interval(moved[1], 'psnr_change')}",
            f"{UNTOLD} Here the ratio comes from [the scoring](#robustness).",
        ),
        Claim(
            "The encoder is Lipschitz-stable",
            "stability",
            f"Lower bounds: features {stability.lipschitz_lower_bound_features:.2f}, "
            f"polar skips {stability.lipschitz_lower_bound_skips:,.0f}",
            "**Holds** for the features as far as a search can tell, though with a constant above 1. **Does not hold** "
            "for the skips, whose phase jumps. Neither depends on training.",
        ),
        Claim(
            "Gates become constant: variance under 0.02",
            "stability",
            f"{', '.join(f'{variance:.3f}' for variance in variances)} from fine to coarse. "
            f"One gain per scale instead: {interval(row('stability-quick', 'dense_polar_gain'))} dB",
            f"{UNTOLD} Here the variance is about that small, yet constant gains do worse.",
        ),
        Claim("The phase losses do not help", "phase_losses"),
        Claim("J = 2 and slant 0.5 are best; width saturates at 64", "depth`, `slant`, `width"),
        Claim("M6 is 3.1× more data-hungry than DnCNN", "data_efficiency"),
        Claim(
            "M6 takes half of DnCNN's operations",
            "bsd68_sigma25",
            f"Learned layers: {m6.macs_learned / dncnn.macs:.2f} of DnCNN's {macs(dncnn)}. "
            f"With the encoder: {m6.macs / dncnn.macs:.2f}. CPU time: {m6.latency / dncnn.latency:.1f}×",
            "**Holds** for the learned layers. **Does not hold** for the whole model, or for CPU time. "
            "None of this depends on training.",
        ),
        Claim("Dice is 0.886 on ISIC 2018", "isic2018_cv"),
    ]


def claims() -> str:
    lines = (
        [number, claim.reported, claim.ours, "`quick`" * bool(claim.ours), f"`{claim.suite}`", claim.verdict]
        for number, claim in enumerate(_claims(), 1)
    )
    return markdown(["#", "Reported", "Ours [95%]", "Budget", "`harness run`", "Verdict"], lines, 6)
