"""Tells the person what was carried over, and what was not."""

from dataclasses import dataclass, field

import typer

from turnkeeper.core.text import Mask, printable


@dataclass
class Report:
    """Collects the import's findings, and prints them with every secret masked."""

    mask: Mask
    carried: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # each is printed last, by itself

    def carry(self, what: str) -> None:
        self.carried.append(what)

    def leave(self, what: str, why: str) -> None:
        self.left.append(f"{what}: {why.removesuffix('.')}.")

    def say(self, text: str) -> None:
        typer.echo("\n".join(map(printable, self.mask.content(text).split("\n"))))

    def show(self, *, planned: bool) -> None:
        """Prints the findings. `planned` words them for a dry run."""
        self.say("Would be carried over, unless an earlier run did it:" if planned else "Carried over:")
        for line in self.carried or ["Nothing new."]:
            self.say(f"  {line}")
        if self.left:
            self.say("\nNot carried over:")
        for line in dict.fromkeys(self.left):
            self.say(f"  {line}")
        for warning in self.warnings:
            self.say(f"\n{warning}")
