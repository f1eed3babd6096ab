"""Distances between the outlines of two masks, in pixels."""

import cv2
import numpy as np

FOUR_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def with_gaps_filled(masks: list[np.ndarray], valid: np.ndarray) -> list[np.ndarray]:
    """Gives each ignored pixel the class of the nearest valid one, so that an ignored area adds no outline."""
    gaps = ~valid
    _, nearest = cv2.distanceTransformWithLabels(gaps.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    source = nearest[gaps] - 1  # OpenCV numbers the valid pixels from 1, row by row.
    filled = [mask.copy() for mask in masks]
    for mask in filled:
        mask[gaps] = mask[valid][source]
    return filled


def outline(region: np.ndarray) -> np.ndarray:
    """The (row, column) of each pixel of a boolean region that touches its outside or the image's edge."""
    inside = np.ascontiguousarray(region).view(np.uint8)
    core = cv2.erode(inside, FOUR_NEIGHBOURS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return np.column_stack(np.divmod(np.flatnonzero(inside != core), region.shape[1]))


def distances(points: np.ndarray, others: np.ndarray, limit: float = np.inf) -> np.ndarray:
    """From each point to the nearest of `others`. Infinite from `limit` on, which saves most of the search."""
    from scipy.spatial import KDTree

    # Outlines are curves, on which the default tree answers distant queries many times more slowly.
    tree = KDTree(others, leafsize=64, compact_nodes=False, balanced_tree=False)
    return np.asarray(tree.query(points, distance_upper_bound=limit)[0])
