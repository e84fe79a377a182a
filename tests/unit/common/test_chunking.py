"""The hash by which an archive confirms that it has copied an item."""

from maproom.common.chunking import compute_parts_sha256
from maproom.v1.store_pb2 import Part


def build_graded_drill(plan_keys):
    part = Part()
    for key in plan_keys:
        part.drill.grading.wins[key] = b"\x01"
    return part


def test_an_items_hash_does_not_depend_on_the_order_of_a_map():
    plan_keys = [f"plan-{index}" for index in range(100)]
    forward, backward = build_graded_drill(plan_keys), build_graded_drill(plan_keys[::-1])
    assert compute_parts_sha256([forward]) == compute_parts_sha256([backward])
