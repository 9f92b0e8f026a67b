"""How are the taggers' scores distributed? Several in one figure, from the sums that their units have anyway."""

from heppr.config import Config
from heppr.studies.study import Study


class TaggersStudy(Study):
    """It has figures alone."""

    question = "How are the taggers' scores distributed?"

    def applies(self, config: Config) -> bool:
        return len(config.discriminants) > 1 or bool(config.classes)
