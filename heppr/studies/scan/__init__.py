"""Which value of the parameter?"""

from heppr.config import Config
from heppr.studies.study import Study


class ScanStudy(Study):
    """Not built yet."""

    question = "Which value of the parameter?"

    def applies(self, config: Config) -> bool:
        return False
