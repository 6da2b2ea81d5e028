"""From what the network says of an object's pixels to the chance that the object is real."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

_SUREST = 0.999
_USUAL_PIXELS = 100


def predictors(probabilities: ArrayLike, pixels: ArrayLike) -> NDArray[np.float64]:
    """N objects' mean probabilities and sizes → (N, 3): log-odds, log-size and 1."""
    sure = np.clip(probabilities, 1 - _SUREST, _SUREST)
    columns = np.log(sure / (1 - sure)), np.log(np.divide(pixels, _USUAL_PIXELS))
    return np.column_stack([*columns, np.ones_like(sure)])


class Calibration(BaseModel):
    """A logistic regression over `predictors`. As it starts, it gives the mean probability."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    weights: tuple[float, float, float] = (1.0, 0.0, 0.0)

    def confidences(self, probabilities: ArrayLike, pixels: ArrayLike) -> NDArray[np.float64]:
        return 1 / (1 + np.exp(-predictors(probabilities, pixels) @ self.weights))
