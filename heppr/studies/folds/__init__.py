"""Do the folds agree?"""

from heppr.config import Config
from heppr.studies.study import Study


class FoldsStudy(Study):
    """Not built yet."""

    question = "Do the folds agree?"

    def applies(self, config: Config) -> bool:
        return False
