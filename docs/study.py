"""The tables of the study of M6."""

from cells import interval, markdown, row, score, scores_of, signed


def paper_protocol() -> str:
    models = {
        "m6": ("M6, width 32", "`small_crops`", "27.18"),
        "m6_width64": ("M6, width 64", "`small_crops`", "27.41"),
        "m6_25": ("`m6_25`, width 32", "our recipe, on unclipped noise", ""),
        "dncnn": ("DnCNN", "published weights, for unclipped noise", "29.27"),
        "bm3d": ("BM3D", "none", ""),
    }
    lines = ([*names, *scores_of(row("bsd68_sigma25_paper-small_crops", model))] for model, names in models.items())
    return markdown(["Model", "Training", "Reported (dB)", "PSNR (dB)", "Δ to DnCNN [95%]", "SSIM"], lines, 2)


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
    lines = ([*parts, *scores_of(row("ablation-quick", model))] for model, parts in models.items())
    return markdown(["Encoder", "Skip", "Gate", "Table 2", "PSNR (dB)", "Δ to M6 [95%]", "SSIM"], lines, 4)


def shuffles() -> str:
    reported = {"phase": "−1.26", "amplitude": "−0.25", "both": "−1.44"}
    lines = (
        [
            part.capitalize(),
            figure,
            *(interval(row("shuffle-quick", f"{when}_{part}")) for when in ("trained", "tested")),
        ]
        for part, figure in reported.items()
    )
    intact = f"Shuffled; Δ to the intact {score(row('shuffle-quick', 'intact'))} dB"
    return markdown([intact, "Reported", "In training and test [95%]", "In test only [95%]"], lines)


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
