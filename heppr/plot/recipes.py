"""What each figure depends on, so that one whose inputs are the same need not even be laid out."""

import re
from collections.abc import Iterable

from heppr.config import Config
from heppr.digest import digest
from heppr.plot.catalogue import Sheet
from heppr.plot.reuse import Manifest, software

_TITLES = ("parameter_label", "target_label")
_STAND_INS = ("name", "group", "expression")


class Recipes:
    """A figure depends on the sums and on all of the configuration, but for other kinds' options and some labels."""

    def __init__(self, config: Config, manifest: Manifest) -> None:
        document = config.to_json()
        # For each label, by its place: its text, and then what a figure may show in its place.
        self._labels: dict[str, list[str]] = {key: [document.pop(key, "")] for key in _TITLES}
        for key, items in document.items():
            for position, item in enumerate(items if isinstance(items, list) else ()):
                if isinstance(item, dict) and "label" in item:
                    stand_ins = [item[each] for each in _STAND_INS if isinstance(item.get(each), str)]
                    self._labels[f"{key}[{position}]"] = [item.pop("label"), *stand_ins]
        self._options = document["plots"].pop("options")
        del document["plots"]["figures"]
        self._shared = manifest.configuration and digest(software(), document, manifest.sums)

    def labels_among(self, words: Iterable[str]) -> tuple[str, ...]:
        """Return the places of the labels that could change a figure with those words, as any that is not set could."""
        text = "\n".join(words).casefold()

        def is_shown(word: str) -> bool:
            return word in text and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))

        return tuple(
            place for place, own in self._labels.items() if not own[0] or any(map(is_shown, map(str.casefold, own)))
        )

    def of(self, sheet: Sheet, labels: Iterable[str]) -> str:
        """Return the digest of all that goes into a figure with the labels at those places, or nothing if unknown."""
        own = sheet.kind, sheet.subjects, sheet.note, sheet.stretch, self._options.get(sheet.kind)
        return self._shared and digest(self._shared, own, [self._labels.get(each) for each in labels])
