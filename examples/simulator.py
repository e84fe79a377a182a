"""A simulator with rules of its own: three batteries guard a depot against drones.

python examples/simulator.py              waits for each command
python examples/simulator.py --clock 5    moves on every 5 seconds, with a command or without
python examples/simulator.py --lockstep   plays for `maproom train external:depot`
"""

import argparse
import math
import random
import time

from maproom.client import connect
from maproom.v1.game_pb2 import RESULT_LOSS, RESULT_WIN, Contact, Objective, Situation, Unit

RANGE_KM, SPEED_KM, AMMO, HEALTH, DRONES = 40, 9, 14, 3, 18
POSTS = {"West": (-12, 8), "Centre": (0, 14), "East": (12, 8)}
UNITS = [{"name": name, "type": "battery", "x_km": x, "y_km": y} for name, (x, y) in POSTS.items()]
FILES = {
    "depot.yaml": f"""
name: depot
game: air
briefing: Drones are coming from the north. Keep the depot standing.
max_turns: 30
unit_types:
  battery: {{range_km: {RANGE_KM}, radar_km: 90, interceptor_km_per_turn: {RANGE_KM},
             ammo: {AMMO}, hit_chance: 0.7}}
raider_types:
  drone: {{symbol: drone, km_per_turn: {SPEED_KM}, damage: 1}}
sites: [{{name: Depot, x_km: 0, y_km: 0, health: {HEALTH}}}]
units: {UNITS}
waves: [{{turn: 0, bearing_deg: 0, spread_turns: 8, raiders: {{drone: {DRONES}}}}}]
rules: {{entry_km: 80, range_penalty: 0, crossing_penalty: 0}}
""".encode()
}


class Game:
    def __init__(self, seed):
        self.dice, self.turn, self.health, self.kills, self.events = (
            random.Random(seed),
            0,
            HEALTH,
            0,
            [],
        )
        self.batteries = [
            Unit(id=number, type="battery", x=x, y=y, health=1, ammo=AMMO, radar_on=True)
            for number, (x, y) in enumerate(POSTS.values(), 1)
        ]
        self.drones = {}
        for number in range(1, DRONES + 1):
            bearing, km = self.dice.uniform(-0.9, 0.9), self.dice.uniform(45, 130)
            east, north = math.sin(bearing), math.cos(bearing)
            self.drones[number] = Contact(
                id=number,
                type="drone",
                x=km * east,
                y=km * north,
                vx=-SPEED_KM * east,
                vy=-SPEED_KM * north,
            )

    def situation(self):
        result = RESULT_LOSS if self.health <= 0 else 0 if self.drones else RESULT_WIN
        return Situation(
            turn=self.turn,
            units=self.batteries,
            contacts=[drone for drone in self.drones.values() if math.hypot(drone.x, drone.y) < 90],
            objectives=[Objective(id=1, health=max(self.health, 0))],
            events=self.events,
            score=self.kills,
            enemy_score=5 * (HEALTH - self.health),
            result=result,
        )

    def play(self, command=None):
        self.events = []
        for order in command.orders if command else ():
            battery = self.batteries[order.unit - 1]
            battery.radar_on = {"hold": battery.radar_on, "silent": False}.get(order.action, True)
            if order.action == "engage":
                battery.ammo -= order.shots
                hit = self.dice.random() < 1 - 0.3**order.shots and order.target in self.drones
                event = {"unit": order.unit, "contact": order.target, "amount": order.shots}
                self.events.append(event | {"kind": "kill" if hit else "miss"})
                if hit:
                    del self.drones[order.target]
                    self.kills += 1
        for drone in list(self.drones.values()):
            if math.hypot(drone.x, drone.y) <= SPEED_KM:
                self.events.append(
                    {"kind": "site_hit", "contact": drone.id, "objective": 1, "amount": 1}
                )
                del self.drones[drone.id]
                self.health -= 1
            drone.x, drone.y = drone.x + drone.vx, drone.y + drone.vy
        self.turn += 1


def take_command(link, game, clock_s):
    """This turn's command, or None if the clock runs out first."""
    ends = clock_s and time.monotonic() + clock_s
    while delivery := link.receive(ends and max(ends - time.monotonic(), 0)):
        command = delivery.command
        if command.turn < game.turn:
            link.late(delivery, f"it is turn {game.turn} now")
        elif any(not 1 <= order.unit <= len(POSTS) for order in command.orders):
            link.refused(delivery, "it names a battery that does not exist")
            return None
        else:
            link.executed(delivery)
            return command
    return None


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--clock", type=float, metavar="SECONDS")
    parser.add_argument("--lockstep", action="store_true")
    parser.add_argument("--seed", type=int)
    options = parser.parse_args()
    with connect() as client:
        if options.lockstep:
            return client.offer("depot", FILES, Game)
        with client.attach("depot", FILES) as link:
            print(link.exercise, flush=True)
            game = Game(options.seed)
            while not (situation := game.situation()).result:
                link.send(situation)
                game.play(take_command(link, game, options.clock))
            link.send(situation)
        return print("won" if situation.result == RESULT_WIN else "lost")


if __name__ == "__main__":
    main()
