# Every unit, range and chance here is fictional.
name: jungle-contact
game: hex
briefing: >-
  The forces of jungle, already on either side of the main point. Score by damage and by owning
  the two points; the higher score after 25 turns wins.
max_turns: 25
side: blue
opponent: expert

map:
  generate: {columns: 128, rows: 128, seed: 4, jungle: 0.4, towns: 14, rivers: 2, relief_m: 160}

weapons:
  tank-gun: {range_hexes: 9, against_armour: 0.8, against_soft: 0.5, rounds: 30}
  machine-gun: {range_hexes: 4, against_armour: 0, against_soft: 0.8, rounds: 40}
  howitzer-shell: {range_hexes: 14, min_range_hexes: 3, against_armour: 0.45, against_soft: 0.5, rounds: 6, indirect: true}
  long-tank-gun: {range_hexes: 10, against_armour: 0.8, against_soft: 0.5, rounds: 30}
  cannon: {range_hexes: 6, against_armour: 0.55, against_soft: 0.7, rounds: 30}
  mortar: {range_hexes: 12, min_range_hexes: 2, against_armour: 0.3, against_soft: 0.6, rounds: 10, indirect: true}
  rocket: {range_hexes: 4, against_armour: 0.8, against_soft: 0.2, rounds: 8}
  rifles: {range_hexes: 3, against_armour: 0, against_soft: 0.7, rounds: 40}
  long-cannon: {range_hexes: 8, against_armour: 0.55, against_soft: 0.7, rounds: 30}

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
  carrier:
    symbol: carrier
    movement_points: 6
    fuel: 250
    scouting_hexes: 12
    armoured: true
    weapons: [cannon, mortar]
    close_combat: 0.3
    seats: 1
    value: 9
  infantry:
    symbol: infantry
    mobility: foot
    movement_points: 3
    scouting_hexes: 15
    signature: 0.6
    eye_height_m: 2
    protection: 0.2
    weapons: [rocket, rifles]
    close_combat: 0.6
    rides: true
    value: 6
  heavy-tank:
    symbol: tank
    movement_points: 7
    fuel: 250
    scouting_hexes: 10
    armoured: true
    protection: 0.2
    weapons: [long-tank-gun, machine-gun, howitzer-shell]
    fires_on_move: true
    close_combat: 0.4
    value: 12
  heavy-carrier:
    symbol: carrier
    movement_points: 6
    fuel: 250
    scouting_hexes: 12
    armoured: true
    weapons: [long-cannon, mortar]
    close_combat: 0.3
    seats: 1
    value: 9
  heavy-infantry:
    symbol: infantry
    mobility: foot
    movement_points: 2
    scouting_hexes: 15
    signature: 0.6
    eye_height_m: 2
    protection: 0.2
    weapons: [rocket, rifles]
    close_combat: 0.6
    rides: true
    value: 6

points:
  - {name: Main point, column: 64, row: 64, radius: 1, score: 3}
  - {name: Second point, column: 62, row: 78, radius: 1, score: 1.5}

sides:
  blue:
    start: {column: 54, row: 68, radius: 4}
    units:
      - {type: tank, count: 6}
      - {type: carrier, count: 6}
      - {type: infantry, count: 6}
  red:
    start: {column: 78, row: 66, radius: 4}
    units:
      - {type: heavy-tank, name: Tank, count: 6}
      - {type: heavy-carrier, name: Carrier, count: 6}
      - {type: heavy-infantry, name: Infantry, count: 6}
