"""The pictures. Bands and filters are lists from fine to coarse of complex arrays (channels, H, W)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .response import direction, gains, radius

Scales = Sequence[np.ndarray]
MOST_COLUMNS = 16
PANEL_INCHES = 1.9
ROUNDING_NOISE = 1e-5
FREQUENCY_TICKS = ([-np.pi, -np.pi / 2, 0, np.pi / 2, np.pi], ["−π", "−π/2", "0", "π/2", "π"])


def filter_bank(filters: Scales) -> Figure:
    rows, names = [], []
    for j, scale in enumerate(filters):
        centre, reach = scale.shape[-1] // 2, radius(scale)
        taps = scale[:, centre - reach : centre + reach + 1, centre - reach : centre + reach + 1]
        rows += [taps.real / _peak(taps), taps.imag / _peak(taps)]
        names += [f"j = {j}, {part}\n{taps.shape[-1]} px wide" for part in ("real", "imaginary")]
    bank = [scale for scale in filters for _ in range(2)]
    return _grid(rows, names, bank, "Filters", "Share of the scale's peak", cmap="RdBu_r", vmin=-1, vmax=1)


def amplitude_maps(bands: Scales, filters: Scales, subject: str) -> Figure:
    amplitudes = [np.abs(band) for band in bands]
    # Not the maximum: a few strong edges would leave the rest black.
    tops = [max(float(np.percentile(amplitude, 99.5)), ROUNDING_NOISE) for amplitude in amplitudes]
    rows = [amplitude / top for amplitude, top in zip(amplitudes, tops, strict=True)]
    names = [f"j = {j}\nunit {top:.2g}" for j, top in enumerate(tops)]
    return _grid(
        rows, names, filters, f"Amplitude of {subject}", "Amplitude, in the row's unit", cmap="magma", vmin=0, vmax=1
    )


def phase_maps(bands: Scales, filters: Scales, subject: str) -> Figure:
    rows, names = [_phase(band) for band in bands], [f"j = {j}" for j in range(len(bands))]
    # Colours are blended, not angles: the mean of −π and π is not 0.
    style = {"cmap": "twilight", "vmin": -np.pi, "vmax": np.pi, "interpolation_stage": "rgba"}
    return _grid(rows, names, filters, f"Phase of {subject}", "Phase (radians)", **style)


def coverage(filters: Scales) -> Figure:
    figure = Figure((11.5, 5.2), layout="constrained")
    passbands, total = figure.subplots(1, 2)
    responses = [gains(scale) for scale in filters]
    frequencies = np.linspace(-np.pi, np.pi, responses[0].shape[-1], endpoint=False)
    for j, scale in enumerate(responses):
        for gain in scale:
            if gain.min() < gain.max() / 2:
                passbands.contour(frequencies, -frequencies, gain, [gain.max() / 2], colors=f"C{j}", linewidths=1)
    passbands.legend(handles=[Line2D([], [], color=f"C{j}", label=f"j = {j}") for j in range(len(filters))])
    passbands.set_title("Where each filter passes half its peak gain")
    energy = littlewood_paley(filters)
    shown = total.imshow(energy, extent=(-np.pi, np.pi, -np.pi, np.pi), vmin=0)
    total.set_title("Littlewood-Paley sum of the bands, without a low-pass")
    figure.colorbar(shown, label="½ Σ (|ψ(ω)|² + |ψ(−ω)|²)")
    for axes in (passbands, total):
        axes.set(aspect=1, xlabel="Horizontal frequency (radians per pixel)", ylabel="Vertical frequency")
        axes.set_xticks(*FREQUENCY_TICKS)
        axes.set_yticks(*FREQUENCY_TICKS)
    return figure


def littlewood_paley(filters: Scales) -> np.ndarray:
    """A real image holds ω and −ω alike, so the sum is averaged over both."""
    energy = np.sum([(gains(scale) ** 2).sum(0) for scale in filters], 0)
    both: np.ndarray = (energy + np.roll(energy[::-1, ::-1], 1, (0, 1))) / 2
    return both


def overlay(image: np.ndarray, finest: np.ndarray, subject: str) -> Figure:
    """The phase energy, beside the same sum of amplitudes as a control."""
    height, width = image.shape
    figure = Figure((13.5, 1.4 + 4.4 * _aspect(image)), layout="constrained")
    figure.suptitle(f"The finest scale of {subject}", parse_math=False)
    panels = figure.subplots(1, 3)
    extent = (0, width, height, 0)
    layers = [axes.imshow(image, cmap="gray", extent=extent) for axes in panels][:1]
    panels[0].set_title("Image")
    sums = {"Phase energy Σ|Φ| over angles": np.abs(_phase(finest)), "Amplitude ΣA over angles": np.abs(finest)}
    for axes, (title, parts) in zip(panels[1:], sums.items(), strict=True):
        layers.append(axes.imshow(parts.sum(0), cmap="inferno", alpha=0.7, extent=extent))
        axes.set_title(title)
    for axes, layer in zip(panels, layers, strict=True):
        axes.set_axis_off()
        figure.colorbar(layer, ax=axes, location="bottom", shrink=0.8, aspect=30)
    return figure


def gain_maps(gains: Mapping[str, Mapping[str, np.ndarray]], images: Mapping[str, np.ndarray], subject: str) -> Figure:
    """The images (H, W, C) in the first row, and below them the gains (H, W), by row and column."""
    columns, aspect = max(map(len, [images, *gains.values()])), _aspect(next(iter(images.values()))[..., 0])
    size = (1.6 * PANEL_INCHES * columns + 1.6, (len(gains) + 1) * (1.6 * PANEL_INCHES * aspect + 0.3) + 0.5)
    figure = Figure(size, layout="constrained")
    figure.suptitle(f"Gains on {subject}", parse_math=False)
    panels = figure.subplots(len(gains) + 1, columns, squeeze=False)
    for (name, maps), row in zip([("", images), *gains.items()], panels, strict=True):
        for axes, (title, values) in zip(row, maps.items(), strict=False):
            shown = axes.imshow(values, cmap="gray" if maps is images else "viridis", vmin=0, vmax=1)
            axes.set(title=title, xticks=[], yticks=[])
        for axes in row[len(maps) :]:
            axes.set_axis_off()
        row[0].set_ylabel(name)
    legend = "Real part of the gain: 0 removes the band, 1 keeps it"
    figure.colorbar(shown, ax=panels, label=legend, extend="both", shrink=0.8, aspect=30, pad=0.01)
    return figure


def _grid(rows: Scales, names: Sequence[str], filters: Scales, title: str, legend: str, **style: Any) -> Figure:
    """One row of maps per entry, sorted and headed by the direction of each channel's filter."""
    most = max(map(len, rows))
    step = -(-most // MOST_COLUMNS)
    columns = -(-most // step)
    size = (max(columns * PANEL_INCHES + 1.6, 6), len(rows) * (PANEL_INCHES * _aspect(rows[0]) + 0.3) + 0.5)
    figure = Figure(size, layout="constrained")
    figure.suptitle(title + (f", one channel in {step}" if step > 1 else ""), parse_math=False)
    panels = figure.subplots(len(rows), columns, squeeze=False)
    for row, name, bank, row_panels in zip(rows, names, filters, panels, strict=True):
        directions = [direction(taps) for taps in bank]
        channels = np.argsort(directions, kind="stable")[::step]
        for axes, channel in zip(row_panels, channels, strict=False):
            shown = axes.imshow(row[channel], **style)
            axes.set_title(f"θ ≈ {directions[channel]}°", fontsize=9)
            axes.set(xticks=[], yticks=[])
        for axes in row_panels[len(channels) :]:
            axes.set_axis_off()
        row_panels[0].set_ylabel(name)
    figure.colorbar(shown, ax=panels, label=legend, shrink=0.8, aspect=30, pad=0.01)
    return figure


def _phase(band: np.ndarray) -> np.ndarray:
    """A part under `ROUNDING_NOISE` counts as 0, so that flat regions look flat."""
    real, imaginary = (np.where(np.abs(part) > ROUNDING_NOISE, part, 0) for part in (band.real, band.imag))
    phase: np.ndarray = np.arctan2(imaginary, real)
    return phase


def _peak(taps: np.ndarray) -> float:
    return float(np.abs(taps).max()) or 1.0


def _aspect(maps: np.ndarray) -> float:
    return float(np.clip(maps.shape[-2] / maps.shape[-1], 0.6, 2))
