"""Which inputs does the model rest on?"""

from heppr.config import Config
from heppr.studies.study import Study


class ImportanceStudy(Study):
    """Not built yet."""

    question = "Which inputs does the model rest on?"

    def applies(self, config: Config) -> bool:
        return False
