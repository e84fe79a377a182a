"""States in words which adviser a preparation recommends, and with what figures."""

from collections.abc import Mapping
from typing import Any

from maproom.arena.preparation.description import describe_doctrine
from maproom.arena.preparation.prepare import PERSON
from maproom.arena.preparation.result import SEARCHED_DOCTRINE, Adviser, Measurement, Preparation
from maproom.games.game import Game

_OPPONENT_LABELS = {
    "expert": "the expert",
    "model": "a stored model",
    PERSON: "a person",
    SEARCHED_DOCTRINE: "a prepared doctrine",
}


def describe_matchup(scenario_name: str, side: str, opponent: Adviser | None) -> str:
    """Return a phrase such as "blue in skirmish against the expert"."""
    text = f"{side} in {scenario_name}"
    if opponent:
        text += f" against {_OPPONENT_LABELS.get(opponent.name, opponent.name)}"
    return text


def describe_recommendation(
    game: Game[Any],
    side: str,
    opponent: Adviser | None,
    preparation: Preparation,
    model_labels: Mapping[str, str],
) -> str:
    """Return who goes first, with which doctrine, and every candidate's win rate.

    `model_labels` has the models' names by SHA-256.
    """

    def get_label(adviser: Adviser) -> str:
        if adviser.model_sha256:
            return model_labels.get(adviser.model_sha256, "the model")
        return "the expert with its best doctrine" if adviser.doctrine else "the standard expert"

    recommended = preparation.recommended
    others: list[Measurement] = []
    for measurement in (preparation.doctrine, preparation.expert, *preparation.models):
        if all(measurement.adviser != other.adviser for other in (recommended, *others)):
            others.append(measurement)
    if opponent and opponent.name == PERSON:
        matchup = f"{side} in {game.scenario.name} against a pool that stands in for a person"
    else:
        matchup = describe_matchup(game.scenario.name, side, opponent)
    subject = get_label(recommended.adviser) if recommended.adviser.model_sha256 else "it"
    text = (
        f"{_describe_choice(game, recommended.adviser)} As {matchup}, {subject} won "
        f"{recommended.win_rate:.1%} of {recommended.games:,} trial games"
    )
    figures = ", ".join(f"{get_label(other.adviser)} {other.win_rate:.1%}" for other in others)
    text = f"{text}; {figures}." if others else f"{text}."
    if any(other.wins > recommended.wins for other in others):
        text += " It was chosen on other games, and a gap of a few points can be chance."
    return text


def _describe_choice(game: Game[Any], adviser: Adviser) -> str:
    if adviser.model_sha256:
        return "The model goes first."
    if not adviser.doctrine:
        return "The standard expert goes first."
    is_searched = adviser.name == SEARCHED_DOCTRINE
    doctrine = "a doctrine for this matchup" if is_searched else f"the doctrine {adviser.name}"
    description = describe_doctrine(game, adviser.doctrine)
    return f"The expert goes first, with {doctrine}{f': it {description}' if description else ''}."
