"""What the user chooses about a fit."""

from synthtab.core.errors import SynthtabError
from synthtab.core.records import stored
from synthtab.nn import design_of
from synthtab.privacy.ledger import Budget
from synthtab.training.mmd import check_kernel


@stored("FitOptions")
class FitOptions:
    architecture: str = "trade"
    mmd_kernel: str = "gaussians"
    scheduled_sampling: float = 0.0
    max_time: float | None = None  # seconds
    budget: Budget | None = None  # of a private fit

    def __post_init__(self) -> None:
        design_of(self.architecture)
        check_kernel(self.mmd_kernel)
        if not 0 <= self.scheduled_sampling <= 1:
            raise SynthtabError(
                f"Scheduled sampling must be from 0 to 1, but is {self.scheduled_sampling}."
            )
        if self.max_time is not None and not self.max_time >= 0:
            raise SynthtabError(f"max_time must be 0 seconds or more, but is {self.max_time}.")
        if self.budget and self.max_time is not None:
            raise SynthtabError(
                "A private fit takes a number of steps that is fixed in advance, so it can have "
                "no time cap. Leave that out. A fit that is killed can be resumed."
            )
        if self.budget and self.scheduled_sampling:
            raise SynthtabError("A private fit has no scheduled sampling. Leave that out.")
