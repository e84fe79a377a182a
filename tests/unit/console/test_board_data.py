"""The list of plans on the commander's page."""

from maproom.console.board_data import group_options
from maproom.v1.advice_pb2 import Recommendation
from maproom.v1.game_pb2 import Order


def build_plan(source, action):
    return Recommendation(id=source, source=source, orders=[Order(unit=1, action=action)])


def build_edit(plan_id, based_on):
    return Recommendation(id=plan_id, source="edit", user="owner", based_on=based_on)


def list_sources(options, displayed_id):
    groups = group_options(options, displayed_id)
    return [{entry["id"]: entry["source"] for entry in group} for group in groups]


def test_advisers_with_the_same_orders_share_a_row():
    options = [
        build_plan("expert", "hide"),
        build_plan("rush", "cover"),
        build_plan("model", "hide"),
    ]
    assert list_sources(options, "expert") == [
        {"expert": "expert", "model": "model"},
        {"rush": "rush"},
    ]


def test_the_end_of_each_sequence_of_edits_stays_listed():
    edits = [build_edit("a1", "expert"), build_edit("a2", "a1"), build_edit("b1", "expert")]
    assert list_sources(edits, "expert") == [{"a2": "other-edit"}, {"b1": "edit"}]
    assert list_sources(edits, "a1") == [
        {"a1": "edit"},
        {"a2": "other-edit"},
        {"b1": "other-edit-2"},
    ]
