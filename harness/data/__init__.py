"""Image files, downloads, and the sets of images that a suite names."""

MAX_PIXELS = 2**28
