# Every unit, range and chance here is fictional.
name: air-saturation
game: air
briefing: >-
  The defence of air-raid meets a much larger raid, in five waves that overlap and come from a wide
  arc. There are barely enough interceptors, and too few units to fire at everything. Keep both the
  command post and the airfield standing.
max_turns: 50

unit_types:
  long-range:
    range_km: 100
    min_range_km: 8
    radar_km: 200
    sector_width_deg: 120
    interceptor_km_per_turn: 45
    ammo: 34
    hit_chance: 0.9
    low_target_factor: 0.65
    exposure: 0.25
  short-range:
    range_km: 28
    radar_km: 130
    sector_width_deg: 200
    interceptor_km_per_turn: 30
    ammo: 27
    hit_chance: 0.9
    exposure: 0.08

raider_types:
  cruise-missile: {symbol: missile, km_per_turn: 12, signature: 0.3, evasion: 0.05, flies_low: true, damage: 1, value: 1}
  drone: {symbol: drone, km_per_turn: 8, signature: 0.4, flies_low: true, damage: 1, value: 1}
  anti-radar-missile: {symbol: anti-radar-missile, km_per_turn: 24, signature: 0.35, evasion: 0.2, hunts_radars: true, damage: 1, value: 1}
  fighter: {symbol: fighter, km_per_turn: 18, signature: 0.8, evasion: 0.25, value: 5, carries: anti-radar-missile, payload: 2, standoff_km: 60, loiter_turns: 2}
  bomber: {symbol: bomber, km_per_turn: 12, value: 4, carries: cruise-missile, payload: 4, standoff_km: 60}
  jammer: {symbol: jammer, km_per_turn: 14, evasion: 0.1, value: 4, standoff_km: 85, loiter_turns: 7, jam_km: 55}

sites:
  - {name: Command post, x_km: -11, y_km: 0, health: 7}
  - {name: Airfield, x_km: 11, y_km: 0, health: 7}

units:
  - {name: L1, type: long-range, x_km: -36, y_km: 8, sector_deg: -45}
  - {name: L2, type: long-range, x_km: -13, y_km: 30, sector_deg: -15}
  - {name: L3, type: long-range, x_km: 13, y_km: 30, sector_deg: 15}
  - {name: L4, type: long-range, x_km: 36, y_km: 8, sector_deg: 45}
  - {name: S1, type: short-range, x_km: -24, y_km: 4, sector_deg: -55}
  - {name: S2, type: short-range, x_km: -25, y_km: 19, sector_deg: -35}
  - {name: S3, type: short-range, x_km: -12, y_km: 14, sector_deg: -15}
  - {name: S4, type: short-range, x_km: 0, y_km: 22, sector_deg: 0}
  - {name: S5, type: short-range, x_km: 0, y_km: 8, sector_deg: 0}
  - {name: S6, type: short-range, x_km: 12, y_km: 14, sector_deg: 15}
  - {name: S7, type: short-range, x_km: 25, y_km: 19, sector_deg: 35}
  - {name: S8, type: short-range, x_km: 24, y_km: 4, sector_deg: 55}

# A pair [low, high] is drawn anew for each game.
waves:
  - turn: 0
    bearing_deg: [-50, 50]
    spread_deg: 80
    raiders: {drone: [18, 22], cruise-missile: [12, 16]}
  - turn: [6, 8]
    bearing_deg: [-60, 0]
    spread_deg: 60
    raiders: {fighter: [4, 6], jammer: [1, 2], cruise-missile: [14, 18], drone: [8, 12]}
  - turn: [12, 14]
    bearing_deg: [0, 60]
    spread_deg: 60
    raiders: {fighter: [4, 6], bomber: [3, 5], jammer: [1, 2], cruise-missile: [19, 23]}
  - turn: [17, 19]
    bearing_deg: [-50, 50]
    spread_deg: 90
    raiders: {fighter: [3, 5], bomber: [3, 5], drone: [10, 14], cruise-missile: [12, 16]}
  - turn: [23, 25]
    bearing_deg: [-40, 40]
    spread_deg: 80
    raiders: {fighter: [3, 5], bomber: [4, 6], jammer: 2, cruise-missile: [22, 26]}
