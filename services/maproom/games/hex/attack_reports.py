"""Reduces the rules' attack log to what one side observed."""

from collections.abc import Iterator

import numpy as np

from maproom.games.hex import attack_log, tables
from maproom.games.tables import copy_table
from maproom.kernels.jit import Array, Table
from maproom.v1.game_pb2 import Attack

_KINDS = {
    attack_log.SHOT: Attack.KIND_SHOT,
    attack_log.AREA: Attack.KIND_AREA,
    attack_log.CLOSE_COMBAT: Attack.KIND_CLOSE_COMBAT,
}
_HEX_KINDS = {tables.FIRE: Attack.KIND_AREA, tables.SMOKE: Attack.KIND_SMOKE}


class AttackReporter:
    """Create it before a turn of `state`, a batch of one, and call `list_attacks` after it."""

    def __init__(self, state: tables.State, orders: tuple[Table, ...]) -> None:
        self._state = state
        self._orders = orders
        self._initial_units = copy_table(state.units)[0]
        self._initial_track_ids = self._find_visible_track_ids()
        self.attack_log = attack_log.create_attack_log(state.units.shape[1])

    def list_attacks(self, side: int) -> list[Attack]:
        """Return the attacks of `side` in order of unit id, then those on its units."""
        # The order of the log's rows would reveal which unseen enemy fired.
        incoming = sorted(
            self._iter_incoming(side),
            key=lambda attack: (attack.unit, attack.SerializeToString(deterministic=True)),
        )
        return [*self._iter_outgoing(side), *incoming]

    def _get_rows(self, side: int) -> range:
        first_row, unit_count = self._state.rules.terrain.sides[["first_row", "unit_count"]][side]
        return range(first_row, first_row + unit_count)

    def _find_visible_track_ids(self) -> list[int]:
        """Return for each unit its enemy's track id, or 0 unless it is in that enemy's sight."""
        track_ids: Array = self._state.internals["track"][0]
        sides = self._state.rules.terrain.sides
        track_rows = np.repeat(sides["first_row"], sides["unit_count"]) + track_ids - 1
        is_visible = self._state.tracks["age_turns"][0, track_rows] == 0
        visible_ids: list[int] = (track_ids * is_visible).tolist()
        return visible_ids

    def _iter_outgoing(self, side: int) -> Iterator[Attack]:
        rows = self._get_rows(side)
        track_ids = self._state.internals["track"][0]
        spent_rounds = self._initial_units["rounds"] - self._state.units["rounds"][0]
        for unit_id, row in enumerate(rows, 1):
            weapon = int(spent_rounds[row].argmax()) + 1 if spent_rounds[row].any() else 0
            order = self._orders[side][0, unit_id - 1]
            if weapon and (hex_kind := _HEX_KINDS.get(order["action"])):
                yield Attack(kind=hex_kind, unit=unit_id, weapon=weapon, x=order["x"], y=order["y"])
            # The results of area attacks are left out, since they would reveal unseen enemies.
            for kind in (attack_log.SHOT, attack_log.CLOSE_COMBAT):
                outcomes = self.attack_log[kind, row]
                for target_row in outcomes.nonzero()[0]:
                    yield Attack(
                        kind=_KINDS[kind],
                        unit=unit_id,
                        contact=track_ids[target_row],
                        hit=bool(outcomes[target_row] == attack_log.HIT),
                        weapon=weapon if kind == attack_log.SHOT else 0,
                    )

    def _iter_incoming(self, side: int) -> Iterator[Attack]:
        rows = self._get_rows(side)
        track_ids = self._state.internals["track"][0]
        final_track_ids = self._find_visible_track_ids()
        outcomes = self.attack_log[:, :, rows.start : rows.stop]
        for kind, row, target_index in np.argwhere(outcomes >= attack_log.MISS).tolist():
            attack = Attack(
                kind=_KINDS[kind],
                incoming=True,
                unit=target_index + 1,
                hit=bool(outcomes[kind, row, target_index] == attack_log.HIT),
            )
            if row in rows:
                attack.friendly_unit = row - rows.start + 1
            elif kind == attack_log.CLOSE_COMBAT:
                # It follows the movement, so naming an enemy that is not located would locate it.
                is_located = self.attack_log[kind, rows.start : rows.stop, row].any()
                attack.contact = track_ids[row] if is_located else final_track_ids[row]
            else:
                attack.contact = self._initial_track_ids[row] or final_track_ids[row]
            yield attack
