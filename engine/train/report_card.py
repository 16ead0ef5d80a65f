"""A network's scores beside those of the baselines, on the same rows."""

from dataclasses import dataclass

from wiregrad.engine.data.parts import ADJECTIVES, Part
from wiregrad.engine.train.baselines import baselines
from wiregrad.engine.train.measures import MEASURES, Answers, lead
from wiregrad.engine.train.scores import Score, Scorer
from wiregrad.graph.errors import capitalised, counted

NETWORK = "the network"


@dataclass(frozen=True, eq=False)
class ReportCard:
    part: Part
    models: dict[str, Answers]
    """The network, and then the baselines, the trivial one last."""

    @classmethod
    def of(cls, scorer: Scorer, part: Part, score: Score) -> "ReportCard | None":
        """None for a network that predicts no target."""
        if not (scorer.head and score.answers):
            return None
        x, y, _ = scorer.dataset.parts[part]
        others = reversed(baselines(scorer.dataset, scorer.head, score.answers.classes))
        return cls(
            part, {NETWORK: score.answers} | {each.title: each.answers(x[score.rows], y[score.rows]) for each in others}
        )

    @property
    def table(self) -> list[list[str]]:
        """With a row for each measure, below the titles."""
        return [
            [
                self.rows_in_words,
                *(capitalised(title.removeprefix("the ").removeprefix("a ")) for title in self.models),
            ],
            *(
                [MEASURES[name].title, *(MEASURES[name].spelled(each.figures[name]) for each in self.models.values())]
                for name in self.models[NETWORK].figures
            ),
        ]

    @property
    def rows_in_words(self) -> str:
        return counted(len(self.models[NETWORK].truths), f"{ADJECTIVES[self.part]} row")

    @property
    def verdict(self) -> str:
        """Against the better baseline."""
        (_, own), *others = self.models.items()
        title, rival = min(others, key=lambda other: other[1].misses.sum())
        return verdict(NETWORK, own, title, rival, self.rows_in_words)


def verdict(name: str, answers: Answers, other_name: str, other: Answers, rows: str) -> str:
    measure = MEASURES[answers.deciding].title
    measure = measure if measure.isupper() else measure.lower()
    other_name = f"“{other_name}”" if other_name.startswith("same ") else other_name
    if not (ahead := lead(answers, other)):
        return (
            f"{rows} {'is' if rows.startswith('1 ') else 'are'} too few to tell {name} from {other_name} by {measure}."
        )
    return f"{capitalised(name)} is {'better' if ahead > 0 else 'worse'} than {other_name} in {measure}, on {rows}."
