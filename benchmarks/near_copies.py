"""Times the search for near-copies as the number of images grows: `python benchmarks/near_copies.py FOLDER`.

It takes square crops of the folder's images. A fifth are test images, of which one in ten is a mirrored, smaller JPEG
of a training image.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

import harness
from harness.data.likeness import NearCopies, likeness_of

COUNTS, SIDE = (500, 1000, 2000, 5000), 128


def crops(folder: Path, count: int) -> list[np.ndarray]:
    chance, paths = np.random.default_rng(0), harness.list_images(folder)
    images = [harness.read_image(path, 1).pixels[0].numpy() for path in paths[:count]]
    chosen = (images[number % len(images)] for number in range(count))
    corners = ((image, chance.integers(np.array(image.shape) - SIDE + 1)) for image in chosen)
    return [image[top : top + SIDE, left : left + SIDE] for image, (top, left) in corners]


def disguised(image: np.ndarray) -> np.ndarray:
    smaller = cv2.resize(image[:, ::-1] * 255, None, fx=0.75, fy=0.75, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", smaller.round().astype(np.uint8))[1], 0).astype(np.float32)


if __name__ == "__main__":
    everything = crops(Path(sys.argv[1]), max(COUNTS))
    for count in COUNTS:
        train, test = everything[: count * 4 // 5], everything[count * 4 // 5 : count]
        planted = range(0, len(test), 10)
        test = [disguised(train[place]) if place in planted else image for place, image in enumerate(test)]
        began = time.process_time()
        seen, asked = ([likeness_of(image) for image in images] for images in (train, test))
        hashed = time.process_time()
        index = NearCopies(seen)
        found = [index.of(likeness) for likeness in asked]
        print(
            f"{count:5} images: hashing {hashed - began:.2f} s, search {time.process_time() - hashed:.2f} s; "
            f"{sum(place in found[place] for place in planted)} of {len(planted)} planted copies found"
        )
