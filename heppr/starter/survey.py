"""What the user named to `heppr init`, and how a configuration names it."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from heppr.io import FileContents, InputFile, is_url, list_contents, without_secrets
from heppr.starter.preview import Preview

_MAIN_TREE = re.compile("(?:.*/)?(?:test|testtree|events|nominal|jets)", re.IGNORECASE)


@dataclass(frozen=True)
class Survey:
    """An absolute pattern, its files, the one that was looked into, and that file's trees, likeliest first."""

    pattern: str
    files: list[InputFile]
    file: InputFile
    contents: FileContents
    previews: list[Preview]

    def keys(self, preview: Preview) -> dict[str, str]:
        """Return the keys that name one of its tables."""
        tree = preview.file.tree
        return {"files": self.pattern} | ({"tree": tree} if tree else {})

    def note(self, preview: Preview) -> str:
        """Return a comment if the table is one of several."""
        return "guessed among its trees" if len(self.previews) > 1 and not _is_main(preview) else ""


def survey(pattern: str, files: list[InputFile]) -> Survey:
    """Look into the first file of a pattern that has entries."""
    # A batch of jobs often leaves some empty files.
    for file in files:
        contents = list_contents(file.path)
        trees = [file.tree] if file.tree else contents.trees
        previews = [Preview(InputFile(file.path, tree), contents) for tree in trees]
        previews = [preview for preview in previews if preview.entries]
        if previews or not trees:
            break
    previews.sort(key=lambda preview: (not _is_main(preview), -preview.entries))
    return Survey(_written(pattern, files), files, file, contents, previews)


def _is_main(preview: Preview) -> bool:
    return _MAIN_TREE.fullmatch(preview.file.tree or "") is not None


def _written(pattern: str, files: list[InputFile]) -> str:
    first = files[0]
    if is_url(first.path):
        return _with_variables_for_secrets(pattern if "${" in pattern else first.path)
    if len(files) == 1:
        return first.path
    pattern = pattern.removesuffix(f":{first.tree}").removeprefix("file://")
    return pattern if pattern.startswith(("~", "${")) else str(Path(glob.escape(str(Path.cwd())), pattern))


def _with_variables_for_secrets(url: str) -> str:
    address, _, query = url.partition("?")
    if (clean := without_secrets(address)) != address:
        address = clean.replace("://", "://${URL_LOGIN}@", 1) if "@" in address else clean
    if query and without_secrets(probe := f"https://host?{query}") != probe:
        query = "${URL_QUERY}"
    return f"{address}?{query}" if query else address
