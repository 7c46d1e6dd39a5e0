"""The error that a user sees."""

MOST_PROBLEMS_SHOWN = 50


class InputError(ValueError):
    """Bad input. Each problem is a sentence that names the file, the place and the remedy."""

    def __init__(self, *problems: str, advice: str = "") -> None:
        super().__init__(*problems)
        self.advice = advice
        self.problems = tuple(line for problem in problems for line in problem.split("\n"))

    def __str__(self) -> str:
        lines = list(self.problems[:MOST_PROBLEMS_SHOWN])
        if len(self.problems) > MOST_PROBLEMS_SHOWN:
            lines.append(f"... and {len(self.problems) - MOST_PROBLEMS_SHOWN} more problems.")
        return "\n".join([*lines, self.advice]).rstrip()
