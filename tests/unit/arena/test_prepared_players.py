"""`maproom prepare`, and the players `recommended` and `robust`, with no service running."""

import hashlib
from types import SimpleNamespace

import numpy as np
import pytest

from helpers.cli import run_cli, run_cli_error, run_cli_json
from helpers.preparations import DOCTRINE, build_duel, build_duel_files, build_preparation
from maproom.arena.match import evaluate_player
from maproom.arena.player_registry import load_player
from maproom.arena.preparation import execution
from maproom.arena.preparation.active_models import (
    ActiveModelDirectory,
    ExportedModel,
    ModelIndex,
    compute_shipped_sha256,
)
from maproom.arena.preparation.effort import save_service_effort
from maproom.arena.preparation.matchup import get_content_hash
from maproom.arena.preparation.summary import describe_recommendation
from maproom.games.loading import load_built_in_game
from maproom.pretrained import shipped_model

DUEL = load_built_in_game("tank-duel")
SHIPPED_SHA256 = compute_shipped_sha256("hex")


@pytest.fixture
def searches(monkeypatch):
    """The calls of a search that lets each model play one turn, and then recommends DOCTRINE."""
    calls = []

    def search(game, side, opponent, models, *, effort, previous, on_progress):
        seeds = np.zeros(1, np.int64)
        for player in models.values():
            player(game.observe(game.reset(seeds), side), seeds)
        on_progress(0.5)
        calls.append(
            SimpleNamespace(
                side=side, opponent=opponent, models=set(models), effort=effort, previous=previous
            )
        )
        return build_preparation(models)

    monkeypatch.setattr(execution, "prepare_matchup", search)
    return calls


def export_model(data, content, content_hash=None):
    """Make a model active for the hex game, or for one scenario, and return its hash."""
    model = ExportedModel(label="mine v1", sha256=hashlib.sha256(content).hexdigest())
    index = ModelIndex(by_game={"hex": model})
    if content_hash:
        index = ModelIndex(by_content_hash={content_hash: model})
    ActiveModelDirectory(data).export_models(index, lambda sha256: [content])
    return model.sha256


def build_other_model():
    return shipped_model("hex").read_bytes() + b"\x32\x01x"  # appends a `doc_string`


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [("tank-duel", [("blue", "expert"), ("red", "expert")]), ("air-raid", [("blue", "")])],
)
def test_prepare_reports_every_side(tmp_path, scenario, expected):
    matchups = run_cli_json("prepare", scenario, data=tmp_path)["matchups"]
    assert [(matchup["side"], matchup["opponent"]) for matchup in matchups] == expected
    for matchup in matchups:
        assert matchup["recommended"]
        assert matchup["win_rate"] == matchup["wins"] / matchup["games"]


def test_prepare_prints_its_progress_and_the_figures(tmp_path, searches):
    result = run_cli("prepare", "tank-duel", "--side", "red", "--opponent", "rush", data=tmp_path)
    assert "Preparing red in tank-duel against rush: 50%" in result.stderr
    assert "with a doctrine for this matchup" in result.stdout
    assert "won 80.0% of 200 trial games; the standard expert 45.0%, shipped-hex" in result.stdout


@pytest.mark.parametrize(("expert_wins", "is_explained"), [(160, False), (161, True)])
def test_summary_explains_why_an_adviser_with_fewer_wins_goes_first(expert_wins, is_explained):
    preparation = build_preparation()
    expert = preparation.expert.model_copy(update={"wins": expert_wins})
    preparation = preparation.model_copy(update={"expert": expert})
    text = describe_recommendation(DUEL, "blue", None, preparation, {})
    assert ("It was chosen on other games" in text) == is_explained


def test_a_renamed_copy_reuses_the_stored_result(tmp_path, searches):
    for name in ("first", "second"):
        (tmp_path / "duel.json").write_bytes(build_duel_files(30, name=name)["duel.json"])
        run_cli_json("prepare", tmp_path / "duel.json", "--side", "blue", data=tmp_path)
    assert len(searches) == 1


def test_a_damaged_result_is_computed_again(tmp_path, searches):
    run_cli_json("prepare", "tank-duel", "--side", "blue", data=tmp_path)
    (file,) = tmp_path.glob("preparations/*/*.json")
    content = file.read_bytes()
    file.write_bytes(content[:100])
    run_cli_json("prepare", "tank-duel", "--side", "blue", data=tmp_path)
    assert (len(searches), file.read_bytes()) == (2, content)


def test_a_data_directory_that_cannot_be_written_costs_only_the_storing(tmp_path, searches):
    (tmp_path / "file").touch()
    result = run_cli("prepare", "tank-duel", "--side", "blue", data=tmp_path / "file")
    assert (result.returncode, "the preparation is not kept" in result.stderr) == (0, True)


def evaluate_duel(data, player, opponent):
    options = "--player", player, "--opponent", opponent, "--games", 12
    return run_cli_json("evaluate", "tank-duel", *options, data=data)


def test_recommended_plays_the_prepared_doctrine(tmp_path, searches):
    players = DUEL.create_expert(DOCTRINE), load_player(DUEL, "rush")
    expected = evaluate_player(DUEL, *players, range(12), 0).to_dict()
    assert evaluate_duel(tmp_path, "recommended", "rush") == expected
    assert evaluate_duel(tmp_path, "expert", "rush") != expected


def test_robust_is_not_told_its_opponent(tmp_path, searches):
    for opponent in ("rush", "ambush"):
        evaluate_duel(tmp_path, "robust", opponent)
    assert [search.opponent for search in searches] == ["person"]


@pytest.mark.parametrize("opponent", ["recommended", "robust"])
def test_a_prepared_opponent_is_prepared_for_the_other_side(tmp_path, searches, opponent):
    players = load_player(DUEL, "rush"), DUEL.create_expert(DOCTRINE)
    expected = evaluate_player(DUEL, *players, range(12), 0).to_dict()
    assert evaluate_duel(tmp_path, "rush", opponent) == expected
    assert [search.side for search in searches] == [1]


def test_recommended_can_play_both_sides(tmp_path, searches):
    evaluate_duel(tmp_path, "recommended", "recommended")
    assert [search.side for search in searches] == [1, 0]


def test_a_loaded_player_prepares_the_side_that_it_is_given(tmp_path, searches, monkeypatch):
    monkeypatch.setenv("MAPROOM_DATA", str(tmp_path))
    evaluate_player(DUEL, load_player(DUEL, "rush"), load_player(DUEL, "robust"), range(2), 0)
    assert [(search.side, search.opponent) for search in searches] == [(1, "person")]


def test_an_activated_model_is_weighed_against_the_stored_doctrine(tmp_path, searches):
    evaluate_duel(tmp_path, "recommended", "expert")
    sha256 = export_model(tmp_path, build_other_model())
    evaluate_duel(tmp_path, "recommended", "expert")
    assert [search.models for search in searches] == [{SHIPPED_SHA256}, {sha256}]
    assert searches[1].previous == build_preparation([SHIPPED_SHA256])


@pytest.mark.parametrize(("game", "is_weighed"), [(DUEL, True), (build_duel(30), False)])
def test_a_scenarios_model_is_weighed_beside_the_games(tmp_path, searches, game, is_weighed):
    sha256 = export_model(tmp_path, build_other_model(), get_content_hash(game))
    evaluate_duel(tmp_path, "recommended", "expert")
    assert searches[0].models == {SHIPPED_SHA256} | ({sha256} if is_weighed else set())


def test_a_model_that_cannot_play_is_left_out(tmp_path, searches):
    export_model(tmp_path, shipped_model("air").read_bytes(), get_content_hash(DUEL))
    evaluate_duel(tmp_path, "recommended", "expert")
    assert searches[0].models == {SHIPPED_SHA256}


def test_a_damaged_copy_of_an_active_model_is_an_error(tmp_path):
    sha256 = export_model(tmp_path, build_other_model())
    (tmp_path / "active-models" / f"{sha256}.onnx").write_bytes(b"other")
    assert "mine v1, is missing or damaged" in run_cli_error("prepare", "tank-duel", data=tmp_path)


@pytest.mark.parametrize(("setting", "expected"), [(2.5, 2.5), (0, 1)])
def test_a_command_takes_the_services_effort(tmp_path, searches, monkeypatch, setting, expected):
    monkeypatch.delenv("MAPROOM_PREPARATION_EFFORT")
    save_service_effort(tmp_path, 7)
    save_service_effort(tmp_path, setting)
    evaluate_duel(tmp_path, "recommended", "expert")
    assert searches[0].effort == expected


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("tank-duel", "--opponent", "rsh"), "did you mean 'rush'"),
        (("tank-duel", "--side", "green"), "there is no side 'green'"),
        (("tank-duel", "--effort", "nan"), "--effort: give a number above 0"),
        (("air-raid", "--opponent", "person"), "takes no opponent"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_search(
    tmp_path, searches, arguments, expected_message
):
    assert expected_message in run_cli_error("prepare", *arguments, data=tmp_path)
    assert not searches
