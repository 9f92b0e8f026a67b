"""How are the taggers' scores distributed? Several in one figure, from the sums that their units have anyway."""

from heppr.studies.study import Study


class TaggersStudy(Study):
    """It has figures alone."""

    question = "How are the taggers' scores distributed?"
