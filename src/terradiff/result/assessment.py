"""How right a result is."""

from functools import partial
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from terradiff.language.phrases import count, format_area, format_share, format_whole
from terradiff.metrics.significance import Estimate
from terradiff.result.provenance import Provenance


class Assessment(BaseModel):
    """The accuracy of the model's own map, before any review. A share of nothing is None."""

    model_config = ConfigDict(frozen=True)

    truth: str | None = None
    """The name of the file that it was checked against."""
    is_partial: bool = False
    """Whether that file seems to cover only part of the scene, which would lower the precision."""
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
    units: str = Field("m", exclude=True)
    is_inventory: bool = Field(False, exclude=True)
    """These two are the result's own. They only choose the words, and are not stored."""

    @classmethod
    def of(cls, provenance: Provenance, found: dict[str, Any]) -> Self:
        told = {"units": provenance.units, "is_inventory": provenance.is_inventory}
        return cls.model_validate(found | told)

    @property
    def sentence(self) -> str:
        """The finding, fit to be quoted."""
        basis, truly, least = f"Checked against {self.truth}", "in truth", ""
        if self.plots is not None:
            plots = count(self.plots, "random plot")
            basis, truly = f"Judged on {plots} (95% intervals in brackets)", "an estimated"
        if self.is_partial:
            basis, least = f"{basis}, which may cover only part of the scene", "at least "
        noun = "building" if self.is_inventory else "change"
        right, found = f"the automatic map shows no {noun}", f"no real {noun} was seen"
        if self.precision:
            share = self.precision.spell(format_share)
            right = f"{least}{share} of the automatic map's {noun}s are right"
        if self.recall:
            found = f"it finds {self.recall.spell(format_share)} of the real ones"
        number = self.built.spell(format_whole)
        area = self.built_m2.spell(partial(format_area, units=self.units))
        built = "building was built" if number == "1" else "buildings were built"
        if self.is_inventory:
            built = "building stands there" if number == "1" else "buildings stand there"
        return f"{basis}, {right} and {found}; {truly} {least}{number} {built}, covering {area}."
