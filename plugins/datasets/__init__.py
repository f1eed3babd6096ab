"""Published sets of images, and a user's own."""

import harness

from .classic import BSD68, BSD400, CBSD68, Set12
from .folder import Folder
from .isic import Isic2017, Isic2017Resized, Isic2018
from .photos import Photos


@harness.hookimpl
def harness_datasets() -> dict[str, type]:
    return {
        "bsd400": BSD400,
        "bsd68": BSD68,
        "set12": Set12,
        "cbsd68": CBSD68,
        "isic2017": Isic2017,
        "isic2018": Isic2018,
        "isic2017_256": Isic2017Resized,
        "photos": Photos,
        "folder": Folder,
    }
