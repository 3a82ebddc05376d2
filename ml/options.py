"""How a job trains."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ml.catalogue import BLENDED, LEARNERS, Effort, ModelName, effort_of
from ml.types import Frozen

Regularizer = Literal["max-minus", "in-batch", "random", "r-drop", "none"]
NegativeLoss = Literal["mse", "kl"]
Imputation = Literal["mode", "random", "bayes", "constant"]


_NETWORK_OPTIONS = ("regularizer", "negative_loss", "alpha", "dropout", "epochs")


class TrainingOptions(Frozen):
    model: ModelName = "auto"
    """`auto` blends the Swin with boosted trees and the outcome's regression: `logistic`, `cox` or `linear`."""
    regularizer: Regularizer = "max-minus"
    """How negatives are made. `r-drop` makes none, and `none` is plain cross-entropy."""
    negative_loss: NegativeLoss = "mse"
    """The distance between a patient's prediction and its negative's."""
    alpha: Annotated[float, Field(gt=0, le=1000, strict=True)] | None = None
    """The weight of the regularizer. Unless given, 0.05 for each class, up to 0.5."""
    dropout: Annotated[float, Field(ge=0, le=0.9, strict=True)] | None = None
    """The share of a network's units switched off in each pass. Chosen from the data unless given."""
    epochs: Annotated[int, Field(ge=1, le=100_000, strict=True)] | None = None
    """Train for exactly this many epochs, without stopping early."""
    imputation: Imputation = "mode"
    """How gaps in booleans and categories are filled. Numbers take their mean."""
    cleaning: Literal["none", "bdr", "bdr-classic"] = "none"
    """Remove mislabelled training rows. `bdr-classic` is the published method, which harms rare classes."""
    feature_selection: Literal["none", "genetic"] = "none"
    """Search for a smaller set of features."""
    max_features: Annotated[int, Field(ge=1, le=2_000, strict=True)] | None = None
    """Make a model that asks for no more features than this. They are chosen inside each fold."""
    splines: Annotated[bool, Field(strict=True)] = True
    """For `logistic`, `cox` and `linear`: let numbers bend, where the sample is large enough."""
    shrinkage: Annotated[bool, Field(strict=True)] = True
    """For those three: shrink the coefficients by as much as cross-validation prefers."""
    balance: Annotated[bool, Field(strict=True)] = False
    """Resample rare classes upward. Probabilities are corrected back to the true prevalence."""
    seed: Annotated[int, Field(ge=0, lt=2**31, strict=True)] = 0
    """The same seed, table and options give the same model."""
    time_limit_seconds: Annotated[float, Field(ge=1, le=30 * 86_400, strict=True)] | None = None
    """Stop training in time to register the best model so far."""

    @property
    def _learners(self) -> tuple[str, ...]:
        return BLENDED if self.model == "auto" else (self.model,)

    @property
    def is_equation(self) -> bool:
        return self.model != "auto" and LEARNERS[self.model].is_regression

    @property
    def has_final_fit(self) -> bool:
        """Whether one model on all the rows is served, in place of the folds' own."""
        return self.is_equation or self.max_features is not None

    @property
    def effort(self) -> Effort:
        return effort_of(self._learners)

    @property
    def uses_negatives(self) -> bool:
        return self.regularizer not in ("r-drop", "none")

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        fields = type(self).model_fields
        changed = [name for name in _NETWORK_OPTIONS if getattr(self, name) != fields[name].default]
        networks = [LEARNERS[name].is_network for name in self._learners]
        if changed and not any(networks):
            raise ValueError(f"`{changed[0]}` applies to networks, and model {self.model} is not one")
        if not (self.is_equation or (self.splines and self.shrinkage)):
            raise ValueError("`splines` and `shrinkage` apply to the models logistic, cox and linear")
        if self.max_features and self.feature_selection != "none":
            raise ValueError("`max_features` and `feature_selection` are two ways to choose features: set one")
        if self.cleaning == "bdr-classic" and networks != [True]:
            raise ValueError("bdr-classic removes rows between one network's epochs: set `model` to one, such as mlp")
        if self.negative_loss != "mse" and not self.uses_negatives:
            raise ValueError(f"`negative_loss` needs negatives, and regularizer {self.regularizer} makes none")
        if self.alpha is not None and self.regularizer == "none":
            raise ValueError("`alpha` weighs the regularizer, and there is none")
        if self.dropout == 0 and self.regularizer == "r-drop":
            raise ValueError("r-drop compares two passes under different dropout, so `dropout` cannot be 0")
        return self
