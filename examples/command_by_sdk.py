"""Commands `air-raid` through the SDK, keeping one unit silent. Needs `maproom up`."""

from maproom.client import connect
from maproom.v1.game_pb2 import Order, Result

with connect() as client:
    exercise = client.start("air-raid", seed=1)
    for turn in exercise.decisions():
        plan = turn.advice.options[0]
        if turn.situation.units[0].health:
            plan = exercise.edit(plan, [Order(unit=1, action="silent")])
        exercise.approve(plan)
    print(Result.Name(exercise.turn().exercise.result), "record sound:", exercise.verify().ok)
