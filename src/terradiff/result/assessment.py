"""How right a result is."""

from functools import partial

from pydantic import BaseModel, ConfigDict

from terradiff.language.phrases import count, format_area, format_share, format_whole
from terradiff.metrics.significance import Estimate


class Assessment(BaseModel):
    """The accuracy of the model's own map, before any review. A share of nothing is None."""

    model_config = ConfigDict(frozen=True)

    truth: str | None = None
    """The name of the file that it was checked against."""
    plots: int | None = None
    """Or how many plots of the sample were judged."""
    precision: Estimate | None
    recall: Estimate | None
    area_precision: Estimate | None
    area_recall: Estimate | None
    built: Estimate
    """This and those below are what truly happened, whether mapped or not."""
    built_m2: Estimate
    removed: Estimate
    removed_m2: Estimate

    @property
    def sentence(self) -> str:
        """The finding, fit to be quoted."""
        return self.sentence_in("m")

    def sentence_in(self, units: str, is_inventory: bool = False) -> str:
        noun = "building" if is_inventory else "change"
        right, found = f"the automatic map shows no {noun}", f"no real {noun} was seen"
        if self.precision:
            right = f"{self.precision.spell(format_share)} of the automatic map's {noun}s are right"
        if self.recall:
            found = f"it finds {self.recall.spell(format_share)} of the real ones"
        number, area = (
            self.built.spell(format_whole),
            self.built_m2.spell(partial(format_area, units=units)),
        )
        built = f"{number} {'building was' if number == '1' else 'buildings were'} built"
        if is_inventory:
            built = f"{number} {'building stands' if number == '1' else 'buildings stand'} there"
        basis, truly = f"Checked against {self.truth}", "in truth"
        if self.plots is not None:
            plots = count(self.plots, "random plot")
            basis, truly = f"Judged on {plots} (95% intervals in brackets)", "an estimated"
        return f"{basis}, {right} and {found}; {truly} {built}, covering {area}."
