"""`harness data`: the datasets and weights that can be downloaded."""

from collections.abc import Iterator, Sequence

from ...data.files import DataFiles
from ...errors import InputError, Problems, suggestion
from ...registry.contracts.files import RemoteFile
from ...registry.contracts.networks import Weights
from ...registry.contracts.offers import DatasetOffers
from ...registry.registry import Registry


class Catalogue:
    def __init__(self, registry: Registry, files: DataFiles) -> None:
        self.files = files
        self.entries: dict[str, Sequence[RemoteFile]] = {}
        for plugin in registry.plugins("dataset"):
            # A dataset with required options, such as a path, is the user's own.
            with Problems().gathering():
                downloads = DatasetOffers.of(registry.build("dataset", plugin.name, files=files)).downloads
                self.entries |= {plugin.name: downloads} if downloads else {}
        published = (plugin for plugin in registry.plugins("weights") if isinstance(plugin.target, Weights))
        self.entries |= {plugin.name: [plugin.target.file] for plugin in published}

    def present(self, name: str) -> list[RemoteFile]:
        return [file for file in self.entries[name] if self.files.existing(file.path)]

    def lines(self) -> Iterator[str]:
        yield f"Data folder: {self.files.folder or 'none (--data or HARNESS_DATA)'}. Cache: {self.files.cache}."
        for name, files in self.entries.items():
            size = sum(file.size for file in files)
            shown = f", {size / 1e6:,.0f} MB" if size else ""
            yield f"{name:{max(map(len, self.entries))}}  {len(self.present(name))} of {len(files)} files here{shown}"

    def download(self, names: Sequence[str]) -> Iterator[str]:
        for name in self._known(names):
            size = sum(file.size for file in self.entries[name] if file not in self.present(name))
            yield f"{name}: fetching what is missing" + (f" ({size / 1e6:,.0f} MB)" if size else "")
            self.files.fetch(name, self.entries[name])
            yield f"{name}: complete"

    def verify(self, names: Sequence[str]) -> Iterator[str]:
        """Without names, everything that is here."""
        problems = Problems()
        for name in self._known(names) or [name for name in self.entries if self.present(name)]:
            with problems.gathering():
                files, present = self.entries[name], self.present(name)
                self.files.fetch(name, present)
                if missing := [file.path for file in files if file not in present]:
                    raise InputError(f"{name}: {len(missing)} of {len(files)} files are missing, such as {missing[0]}.")
                hashed = sum(file.hash is not None for file in files)
                yield f"{name}: {hashed} of {len(files)} files have a published hash, and match it"
        problems.raise_if_any()

    def _known(self, names: Sequence[str]) -> Sequence[str]:
        if unknown := [name for name in names if name not in self.entries]:
            raise InputError(*(f"{name}: nothing of this name. {suggestion(name, self.entries)}" for name in unknown))
        return names
