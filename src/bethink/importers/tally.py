"""What an import has done."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Outcome = Literal["new", "held", "erased", "skipped"]
Counts = Counter[Outcome]


@dataclass(frozen=True, slots=True)
class Tally:
    """Counts of files for `ingest`, and of messages for `import_files`. Each is counted once."""

    total: int
    new: int = 0
    held: int = 0
    """The memory had them already."""
    erased: int = 0
    """They were stored once and then erased, and so were left out."""
    skipped: int = 0
    """They have nothing to remember, such as a system prompt or an image."""
    replaced: int = 0
    """Beside those: earlier versions that were removed, of files that have been edited or moved."""
    warnings: tuple[str, ...] = ()
    """For each text file in a folder that could not be read, its name and why."""

    @property
    def done(self) -> int:
        """Rises to `total`."""
        return self.new + self.held + self.erased + self.skipped


Progress = Callable[[Tally], object]
"""Is called with the tally so far: before anything is stored, and after each batch or file."""
