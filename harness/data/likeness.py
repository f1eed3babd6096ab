"""Finds near-copies: images that are equal but for a mirror, quarter turns, size, contrast, depth or compression."""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

SIDE = 32
SMALLEST_IMAGE = 8
ALIKE, ALIKE_IF_PLAIN, ALIKE_IN_CENTRE = 0.87, 0.95, 0.75
"""The least correlations of two likenesses. Unrelated photos of skin lesions reach 0.81 as a whole."""
PLAIN = 0.58
"""The share of a likeness that is not zero, under which the image is mostly flat and tells less of itself."""
PROBES, PLACES_PER_PROBE, MOST_PER_PROBE = 96, 10, 16

_PLACES = np.random.RandomState(0).randint(2 * SIDE**2, size=(PROBES, PLACES_PER_PROBE))


def likeness_of(grey: np.ndarray) -> str:
    """A hash that near-copies nearly share: whether each of 32×32 places is lighter or darker than its surroundings.

    It is taken of the whole image and of its centre, since a dark frame alone makes any two wholes alike. It is empty
    for a flat or tiny image.
    """
    whole, centre = _shrunk(grey, SIDE), _shrunk(grey, 2 * SIDE)[SIDE // 2 : -SIDE // 2, SIDE // 2 : -SIDE // 2]
    if min(grey.shape) < SMALLEST_IMAGE or whole.std() <= 1e-5 * np.abs(whole).max():
        return ""
    bits = [_lighter_and_darker(part, least=max(part.std(), whole.std() / 10) / 100) for part in (whole, centre)]
    return base64.b64encode(np.packbits(bits).tobytes()).decode()


class NearCopies:
    """An index of likenesses.

    A look-up compares only those that agree with it in a few places, so its time hardly depends on their number.
    """

    def __init__(self, likenesses: Sequence[str]) -> None:
        self.signs = np.array(list(map(_signs, likenesses)), np.int8).reshape(-1, 2, SIDE**2)
        self.counts = np.count_nonzero(self.signs, axis=2)
        codes = _codes(self.signs).ravel()
        order = np.argsort(codes, kind="stable")
        self.codes, self.owners = codes[order], order // PROBES

    def of(self, likeness: str) -> list[int]:
        """The positions of its near-copies, the nearest first."""
        signs = _signs(likeness)
        views = np.array([np.rot90(side, turns, (1, 2)) for side in (signs, signs[:, ::-1]) for turns in range(4)])
        views = views.reshape(8, 2, -1)
        candidates, counts = self._candidates(views), np.count_nonzero(views[0], axis=1)
        whole, centre = (
            self.signs[candidates, part].astype(np.float32) @ views[:, part].T.astype(np.float32)
            / np.sqrt(np.maximum(1, counts[part] * self.counts[candidates, part]))[:, None]
            for part in range(2)
        )  # fmt: skip
        centre[self.counts[candidates, 1] + counts[1] == 0] = 1
        nearness = np.where(centre >= ALIKE_IN_CENTRE, whole, 0).max(axis=1)
        alike = nearness >= (ALIKE if counts[0] >= PLAIN * SIDE**2 else ALIKE_IF_PLAIN)
        found: list[int] = candidates[alike][np.argsort(-nearness[alike], kind="stable")].tolist()
        return found

    def _candidates(self, views: np.ndarray) -> np.ndarray:
        codes = _codes(views)[views.reshape(8, -1)[:, _PLACES].any(axis=2)]
        starts, ends = (np.searchsorted(self.codes, codes, side) for side in ("left", "right"))
        places = starts[:, None] + np.arange(MOST_PER_PROBE)
        return np.unique(self.owners[places[places < ends[:, None]]])


def _shrunk(grey: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA if min(grey.shape) >= side else cv2.INTER_LINEAR)


def _lighter_and_darker(small: np.ndarray, least: float) -> list[np.ndarray]:
    """Half of the places or more are marked, whatever their contrast, unless it is under `least`."""
    detail = cv2.GaussianBlur(small, (0, 0), 0.7) - cv2.GaussianBlur(small, (0, 0), 1.6)
    faint = max(float(np.median(np.abs(detail))), least) / 2
    return [detail > faint, detail < -faint]


def _signs(likeness: str) -> np.ndarray:
    """(2, SIDE, SIDE): 1, 0 or −1, for the whole and the centre."""
    if not likeness:
        return np.zeros((2, SIDE, SIDE), np.int8)
    bits = np.unpackbits(np.frombuffer(base64.b64decode(likeness), np.uint8)).reshape(2, 2, SIDE, SIDE).astype(np.int8)
    return np.asarray(bits[:, 0] - bits[:, 1])


def _codes(signs: np.ndarray) -> np.ndarray:
    """(N, PROBES): one number for the signs at each probe's places, which no two probes share."""
    codes, flat = np.tile(np.arange(PROBES, dtype=np.int32), (len(signs), 1)), signs.reshape(len(signs), 2 * SIDE**2)
    for places in _PLACES.T:
        codes = 3 * codes + flat[:, places]
    return codes
