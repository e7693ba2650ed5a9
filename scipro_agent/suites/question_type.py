"""What a question asks for: a built-in type's entry, or a user's own quantity."""

from dataclasses import dataclass

from scipro_agent.scoring.truth import Form


@dataclass(frozen=True)
class QuestionType:
    name: str
    """"B1_vF", or "" for a user's own quantity."""
    quantity: str
    """A noun phrase that fits "State the … of Dataset D"."""
    unit: str
    form: Form
    gamma: float
    authors_gamma: float
    relative_gamma: bool = False
    """Both widths are fractions of the true answer's size."""
    subject: str = ""
    """A sentence on what the datasets show."""
    fermi_level: str = ""
    """A sentence on where E_F lies in our simulated datasets."""
    conventions: str = ""
    """Sentences that define the quantity, without hinting at a method."""
    count: int | None = None
    """How many numbers a set holds."""
    drawn_as: str = "none"
    """How a plot shows the answer: "row_positions" (lines across, at those energies),
    "column_positions", "trace" (a curve over the spectrum), "width", "slope", "gap" or "none"."""
    tier: int | None = None
    tags: tuple[str, ...] = ()
