"""The tables of baselines and shipped weights."""

import pandas as pd
from cells import interval, macs, markdown, row, score, scores_of

SCORES = ["PSNR (dB)", "Δ to DnCNN [95%]", "SSIM"]
COSTS = ["Parameters", "MACs", "Latency (ms)"]


def _costs(line: pd.Series) -> list[str]:
    return [f"{line.parameters / 1e3:.0f} k" if line.parameters else "0", macs(line), f"{line.latency * 1e3:.0f}"]


def headline() -> str:
    models = {
        "frame_gain_25": ("`frame_gain_25`", "our shipped weights"),
        "dncnn": ("DnCNN", "published weights"),
        "bm3d": ("BM3D", "not learned"),
        "m6_25": ("M6, `m6_25`", "our shipped weights"),
        "m6": ("M6", "trained in this run"),
        "identity": ("Noisy input, clipped", ""),
    }
    lines = {names: row("bsd68_sigma25-quick", model) for model, names in models.items()}
    cells = ([*names, *scores_of(line), *_costs(line)] for names, line in lines.items())
    return markdown(["Model", "Origin", *SCORES, *COSTS], cells, 2)


def frames() -> str:
    def cells(model: str, name: str) -> list[str]:
        line, set12 = row("frames-quick", model), row("frames-quick", model, dataset="set12")
        bound = line.lipschitz_lower_bound_model
        return [name, *scores_of(line), f"{set12.psnr:.2f}", *_costs(line), f"{bound:,.{2 * (bound < 100)}f}"]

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
    lines = ([name, *scores_of(row("frame_controls-quick", model))] for model, name in models.items())
    return markdown(["Model", "PSNR (dB)", "Δ [95%]", "SSIM"], lines)


def isic_test() -> str:
    def cells(model: str, name: str, steps: str) -> list[str]:
        line = row("isic2017_256-quick", model)
        scores = (score(line, metric, 3) for metric in ("dice", "jaccard", "thresholded_jaccard"))
        trained = f"{line.train_dice:.3f}" if steps else ""
        return [name, f"{line.parameters:,.0f}", steps, *scores, f"{line.hd95:.1f}", trained]

    heads = ["Model", "Parameters", "Steps", "Dice", "Jaccard", "Thresholded Jaccard", "HD95 (px)", "Training Dice"]
    models = [
        ("all object", "Every pixel called lesion", ""),
        ("m6", "The paper's small M6, in colour", "1,000"),
        ("m6_j5", "With J = 5, first order only", "1,000"),
        ("unet_pretrained", "U-Net on a pretrained ResNet-18; another recipe", "2,000"),
    ]
    return markdown(heads, [cells(*model) for model in models])


def isic_folds() -> str:
    def cells(model: str, name: str) -> list[str]:
        line = row("isic2017_256_cv-quick", model)
        dice, *others = (score(line, metric, 3) for metric in ("dice", "jaccard", "thresholded_jaccard"))
        return [name, dice, interval(line, "dice_diff", 3), *others, f"{line.hd95:.1f}", f"{line.train_dice:.3f}"]

    heads = ["Skips", "Dice", "Δ [95%]", "Jaccard", "Thresholded Jaccard", "HD95 (px)", "Training Dice"]
    return markdown(heads, [cells("m6", "Polar"), cells("m6_modulus", "Modulus")])
