# Every unit, range and chance here is fictional. No code knows about the sea: it is all in this file.
name: sea-hunt
game: hex
briefing: >-
  A submarine must cross from the west to one of three exits in the east, while three patrol
  aircraft search for it. Red wins on reaching an exit. Blue wins by sinking it, or if it is still
  at sea after 30 turns. Shoals hide it better than deep water does.
max_turns: 30
side: blue
opponent: expert

grounds:
  sea: {letter: "~", colour: "#b7d7ee"}
  shoal: {letter: "^", cover: 0.2, concealment: 0.5, colour: "#d8ecec", glyph: "~"}
  island: {letter: I, obstacle_m: 50, colour: "#cdbf8f", glyph: "▲"}

mobilities:
  flying: {costs: {sea: 1, shoal: 1, island: 1}}
  submerged: {costs: {sea: 1, shoal: 1.5}}

map:
  ground:
    - "~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~^^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~^^^^^~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~^^^^^^^^~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~^^^III^^^~~~~~~~~~^^^^^~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~^^IIII^^~~~~~~~~~^^^^^^~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~^^IIIII^^^~~~~~~~^^^I^^^~~~~~~~~~~~"
    - "~~~~~~~~~~~~~^^IIIII^^~~~~~~~~^^II^^~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~^^^IIIII^^~~~~~~~^^^I^^^~~~~~~~~~~~"
    - "~~~~~~~~~~~~~^^^^^II^^~~~~~~~~^^^^^^~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~^^^^^^^^~~~~~~~~^^^^^~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~^^^^^~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~^~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~~^^^^^~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~^^^^^^~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~^^^^I^^^^~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~^^IIII^^~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~^^IIIII^^~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~^^~~~~~~~~~~~^^IIIIII^^~~~~~~~~~~~~~~~~"
    - "~~~~~~~~^^^^^~~~~~~~~~~^^IIIII^^~~~~~~~~~~~~~~~~"
    - "~~~~~~~^^^^^^~~~~~~~~~~^^IIII^^~~~~~~~~~~~~~~~~~"
    - "~~~~~~~^^^I^^^~~~~~~~~~^^^^I^^^^~~~~~~~~~~~~~~~~"
    - "~~~~~~^^^II^^^~~~~~~~~~~^^^^^^~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~^^^I^^^~~~~~~~~~~~^^^^^~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~^^^^^^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~^^^^^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~^^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"
    - "~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~"

weapons:
  depth-charge: {range_hexes: 3, against_armour: 0.8, against_soft: 0.8, rounds: 6}

unit_types:
  patrol-aircraft:
    symbol: patrol-aircraft
    mobility: flying
    movement_points: 6
    scouting_hexes: 10
    eye_height_m: 300
    weapons: [depth-charge]
    fires_on_move: true
    takes_ground: false
  submarine:
    symbol: submarine
    mobility: submerged
    movement_points: 2
    scouting_hexes: 7
    signature: 0.7
    health: 1

points:
  - {name: North exit, column: 45, row: 5, radius: 2, score: 0, capture_turns: 1}
  - {name: Middle exit, column: 45, row: 16, radius: 2, score: 0, capture_turns: 1}
  - {name: South exit, column: 45, row: 27, radius: 2, score: 0, capture_turns: 1}

sides:
  blue:
    start: {column: 38, row: 16, radius: 6}
    head_start: 1
    units:
      - {type: patrol-aircraft, name: Patrol, count: 3}
  red:
    start: {column: 2, row: 16, radius: 12}
    units:
      - {type: submarine}
