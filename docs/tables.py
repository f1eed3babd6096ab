"""The tables of scores."""

import pandas as pd
from cells import interval, macs, markdown, row, signed

SCORES = ["PSNR (dB)", "Δ to DnCNN [95%]", "SSIM"]
COSTS = ["Parameters", "MACs", "Latency (ms)"]


def _scores(line: pd.Series) -> list[str]:
    return [f"{line.psnr:.2f}", interval(line), f"{line.ssim:.3f}"]


def _costs(line: pd.Series) -> list[str]:
    return [f"{line.parameters / 1e3:.0f} k" if line.parameters else "0", macs(line), f"{line.latency * 1e3:.0f}"]


def headline() -> str:
    models = {
        "frame_gain_25": ("`frame_gain_25`", "our shipped weights"),
        "dncnn": ("DnCNN", "published weights"),
        "bm3d": ("BM3D", "not learned"),
        "m6": ("M6", "trained in this run"),
        "identity": ("Noisy input, clipped", ""),
    }
    lines = {names: row("bsd68_sigma25-quick", model) for model, names in models.items()}
    cells = ([*names, *_scores(line), *_costs(line)] for names, line in lines.items())
    return markdown(["Model", "Origin", *SCORES, *COSTS], cells, 2)


def frames() -> str:
    def cells(model: str, name: str) -> list[str]:
        line, set12 = row("frames-quick", model), row("frames-quick", model, dataset="set12")
        bound = line.lipschitz_lower_bound_model
        return [name, *_scores(line), f"{set12.psnr:.2f}", *_costs(line), f"{bound:,.{2 * (bound < 100)}f}"]

    ours = {name: f"`{name}`" for name in ("frame_gain_25", "frame_gain_blind", "stable_frame_25")}
    models = ours | {"dncnn": "DnCNN", "bm3d": "BM3D", "m6": "M6, `quick`"}
    return markdown(["Model", *SCORES, "Set12 (dB)", *COSTS, "Lipschitz ≥"], map(cells, models, models.values()))


def blind() -> str:
    sigmas = (15, 25, 50)

    def scores(model: str, dataset: str = "bsd68") -> list[str]:
        return [f"{row('noise_levels-quick', model, dataset=dataset, sigma=sigma).psnr:.2f}" for sigma in sigmas]

    def reported(name: str) -> list[str]:
        lines = (row("noise_levels-quick", f"{name}, σ = {sigma}", status="reported") for sigma in sigmas)
        return [f"{name} on BSD68, reported", *(f"{line.psnr:.2f}" for line in lines)]

    lines = [
        ["`frame_gain_blind` on BSD68", *scores("frame_gain_blind")],
        ["`frame_gain_blind` on Set12", *scores("frame_gain_blind", "set12")],
        *map(reported, ("BM3D", "DnCNN")),
    ]
    return markdown(["PSNR (dB)", *(f"σ = {sigma}" for sigma in sigmas)], lines)


def controls() -> str:
    models = {
        "frame_gain": "`frame_gain`: complex gains",
        "no_frame": "No frame: `noise_unet`",
        "real_gains": "Real gains",
        "unit_gains": "Real gains in [0, 1]",
        "amplitudes_only": "Real gains, from amplitudes only",
    }
    lines = ([name, *_scores(row("frame_controls-quick", model))] for model, name in models.items())
    return markdown(["Model", "PSNR (dB)", "Δ [95%]", "SSIM"], lines)


def ablation() -> str:
    models = {
        "invariant_modulus": ("invariant", "modulus", "none", "(i)"),
        "dense_modulus": ("stride 1", "modulus", "none", "(ii)"),
        "dense_cartesian": ("stride 1", "cartesian", "none", "(iii)"),
        "m6": ("stride 1", "polar", "learned", "(iv), M6"),
        "invariant_cartesian": ("invariant", "cartesian", "none", ""),
        "dense_cartesian_gated": ("stride 1", "cartesian", "learned", ""),
        "dense_polar": ("stride 1", "polar", "none", ""),
        "dense_polar_gain": ("stride 1", "polar", "per scale", ""),
    }
    lines = ([*parts, *_scores(row("ablation-quick", model))] for model, parts in models.items())
    return markdown(["Encoder", "Skip", "Gate", "Table 2", "PSNR (dB)", "Δ to M6 [95%]", "SSIM"], lines, 4)


def robustness() -> str:
    movements = {f"translate(pixels={pixels})": f"Shift by {pixels} pixels" for pixels in (5, 8)}
    movements |= {f"rotate(degrees={degrees})": f"Turn by {degrees}°" for degrees in (5, 10)}

    def changes(perturbation: str) -> list[str]:
        lines = (row("robustness-quick", model, perturbation=perturbation) for model in ("m6", "dncnn", "identity"))
        return [signed(line.psnr_change) for line in lines]

    lines = (
        [name, truth, *changes(f"{label} {truth}")]
        for truth in ("unmoved", "moved")
        for label, name in movements.items()
    )
    return markdown(["Movement", "Truth", "M6", "DnCNN, pretrained", "Noisy input"], lines, 2)
