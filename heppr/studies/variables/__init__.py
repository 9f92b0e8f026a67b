"""What do the variables look like?"""

from heppr.config import Config
from heppr.studies.study import Study


class VariablesStudy(Study):
    """Not built yet."""

    question = "What do the variables look like?"

    def applies(self, config: Config) -> bool:
        return False
