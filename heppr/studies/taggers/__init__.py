"""How are the taggers' scores distributed? Several in one figure, from the sums that their units have anyway."""

from heppr.studies import Figures, Study


def _figures() -> Figures:
    from heppr.studies.taggers import figures

    return Figures(kinds=figures.kinds, of_signal=figures.signal_sheets, of_region=figures.sheets)


STUDY = Study(
    question="How are the taggers' scores distributed?",
    is_asked=lambda config: bool(len(config.discriminants) > 1 or config.classes) and not config.lacks_background,
    figures=_figures,
)
