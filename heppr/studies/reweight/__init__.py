"""What does the reweighting do?"""

from heppr.config import Config
from heppr.studies.study import Study


class ReweightStudy(Study):
    """Not built yet."""

    question = "What does the reweighting do?"

    def applies(self, config: Config) -> bool:
        return False
