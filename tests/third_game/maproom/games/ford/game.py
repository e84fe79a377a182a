"""All the rules, in plain NumPy. A rider's row is its id less one, also once it is down."""

from typing import NamedTuple

import numpy as np

from maproom.games.features import FeatureSchema
from maproom.games.ford.presenter import FordPresenter
from maproom.games.game import Game, Layout
from maproom.games.scenario import AtLeastOne, Scenario
from maproom.games.tables import require_within
from maproom.games.view import EVENT, HEADER, LOSS, RUNNING, WIN, View
from maproom.kernels.dice import roll
from maproom.kernels.jit import columns

STATUS = columns(seed=np.int64, turn=np.int32, result=np.int32)
ARCHER = columns(id=np.int32, type=np.int32, health=np.int32, ammo=np.int32)
RIDER = columns(id=np.int32, type=np.int32, health=np.int32, x=np.float32)
ORDER = columns(action=np.int32, target=np.int32)
ROAD, GAP, NEAR = 10, 2, 4


class FordScenario(Scenario):
    archers: AtLeastOne
    arrows: AtLeastOne
    riders: AtLeastOne


class Rules(NamedTuple):
    weights: np.ndarray


class State(NamedTuple):
    games: np.ndarray
    units: np.ndarray
    riders: np.ndarray
    delayed: np.ndarray
    rules: Rules


class Ford(Game):
    name, rules_version, scenario_type, sample_scenario = "ford", 1, FordScenario, "ford"
    layout = Layout(
        ARCHER,
        RIDER,
        columns(id=np.int32),
        ORDER,
        ("hold", "shoot"),
        ("kill",),
        ("", "cannot shoot that"),
    )
    schema = FeatureSchema(
        ("time",), ("alive", "arrows"), ("alive",), ("hit_chance",), ("hold",), ("shoot",)
    )
    indicators, expert_rules = {"distance": True}, {"nearest": "Shoot the nearest rider in range."}
    spreads_fire, table_features = False, ("units.arrows",)
    sides, usual_side, usual_opponent, score_scale = ("blue",), 0, "", 5.0
    unit_types, contact_types, presenter = ("archer",), ("rider",), FordPresenter()
    scripts, variants, tunings = {}, {}, {"expert": NEAR}

    def rules(self, games):
        return Rules(np.zeros(games))

    def capacity(self, side):
        return self.scenario.archers, self.scenario.riders

    def blank_state(self, games):
        units, riders = ((games, count) for count in self.capacity(0))
        tables = ((games, STATUS), (units, ARCHER), (riders, RIDER), (units, ORDER))
        return State(*(np.zeros(*each) for each in tables), self.rules(games))

    def restart(self, state, seeds, which):
        state.games[which] = [(seed, 0, RUNNING) for seed in seeds[which]]
        archers, riders = map(range, self.capacity(0))
        state.units[which] = np.array(
            [(n + 1, 0, 1, self.scenario.arrows) for n in archers], ARCHER
        )
        state.riders[which] = np.array([(n + 1, 0, 1, ROAD + GAP * n) for n in riders], RIDER)

    def run_rules(self, state, orders):
        for index in np.flatnonzero(state.games["result"] == RUNNING):
            game, riders = state.games[index], state.riders[index]
            for row in np.flatnonzero(orders[0]["action"][index]):
                rider = riders[orders[0]["target"][index, row] - 1]
                state.units["ammo"][index, row] -= 1
                rider["health"] *= roll(game["seed"], game["turn"], row, 0) >= hit_chance(rider)
            riders["x"] -= riders["health"]
            game["turn"] += 1
            is_lost = riders["x"].min() <= 0 or game["turn"] == self.scenario.max_turns
            game["result"] = LOSS if is_lost else RUNNING if riders["health"].any() else WIN

    def observe(self, state, side):
        header = np.zeros(len(state.games), HEADER)
        header[["turn", "result"]] = state.games[["turn", "result"]]
        header["units"], header["contacts"] = self.capacity(0)
        header["score"] = (state.riders["health"] == 0).sum(axis=1)
        objectives = np.zeros((len(header), 0), self.layout.objective)
        return View(header, state.units.copy(), state.riders.copy(), objectives, state.rules)

    def events(self, state, side, index):
        return np.zeros(0, EVENT)

    def tables_of(self, state, index):
        return state.games[index], state.units[index], state.riders[index]

    def sample_state(self, view, seeds):
        state = self.reset(seeds)
        state.games["turn"] = view.header["turn"]
        state.units[:], state.riders[:] = view.units, view.contacts
        return state

    def resupply(self, state, side):
        state.units["ammo"] = self.scenario.arrows

    def ammunition(self, view):
        return view.units["ammo"]

    def check_view(self, view):
        require_within("contacts", view.contacts, id=(1, view.contacts.shape[1]))

    def needs_decision(self, view):
        return legal_shots(view).any(axis=(1, 2))

    def check_orders(self, view, orders):
        aimed = orders["target"][:, :, None] == view.contacts["id"][:, None]
        return (orders["action"] > (aimed & legal_shots(view)).any(axis=2)).astype(np.int32)

    def fill_features(self, view, out):
        out.globals["time"] = view.header["turn"] / self.scenario.max_turns
        out.units["alive"], out.units["arrows"] = 1, view.units["ammo"] / self.scenario.arrows
        out.contacts["alive"] = view.contacts["health"]
        out.pairs["hit_chance"] = hit_chance(view.contacts)[:, None]
        out.action_mask[..., 0], out.action_mask[..., 1:] = True, legal_shots(view)

    def decode(self, view, actions):
        orders = self.holds(view)
        orders["action"], orders["target"] = actions > 0, actions
        return orders

    def nearest_actions(self, view, orders):
        return orders["target"].astype(np.int64)

    def measure_indicators(self, view, low, high):
        low["distance"] = high["distance"] = view.contacts["x"]

    def run_expert(self, view, closeness, tuning, limits, cited):
        shots = legal_shots(view) & ~limits.barred & (view.contacts["x"] <= tuning)[:, None]
        chosen = self.decode(view, (shots.argmax(axis=2) + 1) * shots.any(axis=2))
        limits.orders[~limits.pinned], cited[:] = chosen[~limits.pinned], 1


def hit_chance(riders):
    return np.clip(1 - riders["x"] / (ROAD - GAP), 0.05, 1)


def legal_shots(view):
    return (view.units["ammo"] > 0)[:, :, None] & (view.contacts["health"] > 0)[:, None]


GAME = Ford
