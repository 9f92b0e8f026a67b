"""Does the simulation describe the data?"""

from heppr.config import Config
from heppr.studies.study import Study


class ObservedStudy(Study):
    """Not built yet."""

    question = "Does the simulation describe the data?"

    def applies(self, config: Config) -> bool:
        return False
