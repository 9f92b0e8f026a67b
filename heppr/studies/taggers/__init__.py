"""How are the taggers' scores distributed?"""

from heppr.config import Config
from heppr.studies.study import Study


class TaggersStudy(Study):
    """Not built yet."""

    question = "How are the taggers' scores distributed?"

    def applies(self, config: Config) -> bool:
        return False
