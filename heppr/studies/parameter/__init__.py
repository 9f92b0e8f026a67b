"""How does it depend on the signal's parameter?"""

from heppr.config import Config
from heppr.studies.study import Study


class ParameterStudy(Study):
    """Not built yet."""

    question = "How does it depend on the signal's parameter?"

    def applies(self, config: Config) -> bool:
        return False
