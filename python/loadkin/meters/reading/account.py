"""What became of every row."""

from dataclasses import dataclass, field


@dataclass
class Account:
    rows: int = 0
    missing: int = 0
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.rows:,} rows read, {self.missing:,} missing"
