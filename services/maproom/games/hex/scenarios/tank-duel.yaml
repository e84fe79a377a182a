# Every unit, range and chance here is fictional.
name: tank-duel
game: hex
briefing: >-
  Two tanks against two, among towns. Win by holding the crossroads alone for ten turns in a row,
  or by destroying both enemy tanks. After 40 turns the higher score wins.
max_turns: 40
side: blue
opponent: expert

map:
  generate: {columns: 66, rows: 51, seed: 8, symmetric: true, jungle: 0.2, towns: 12, rivers: 0, relief_m: 80}

weapons:
  tank-gun: {range_hexes: 9, against_armour: 0.8, against_soft: 0.5, rounds: 30}
  machine-gun: {range_hexes: 4, against_armour: 0, against_soft: 0.8, rounds: 40}
  howitzer-shell: {range_hexes: 14, min_range_hexes: 3, against_armour: 0.45, against_soft: 0.5, rounds: 6, indirect: true}

unit_types:
  tank:
    symbol: tank
    movement_points: 7
    fuel: 250
    scouting_hexes: 10
    armoured: true
    protection: 0.2
    weapons: [tank-gun, machine-gun, howitzer-shell]
    fires_on_move: true
    close_combat: 0.4
    value: 12

points:
  - {name: Crossroads, column: 33, row: 25, radius: 1, score: 0.2, capture_turns: 10}

sides:
  blue:
    start: {column: 8, row: 25, radius: 7}
    units:
      - {type: tank, count: 2}
  red:
    start: {column: 58, row: 25, radius: 7}
    units:
      - {type: tank, count: 2}
