"""The expert's rules, and the constants that weight them."""

from typing import NamedTuple

RULES = {
    "take-the-point": "Step onto a control point that is within one move, and hold it.",
    "fire-when-able": "Fire at an enemy in range, at the target that the optimiser chose.",
    "follow-the-field": "Move down the potential field towards a control point.",
    "use-cover": "Fight from cover, shell a dug-in enemy from out of its sight, and hide to wait.",
    "keep-together": "Do not run ahead of the rest.",
    "ride": "Infantry rides until the enemy or the point is near.",
    "search": "A unit that cannot hold ground sweeps the approaches to a point.",
    "keep-the-position": "A unit that is dug in, holds its position or is off the map stays there.",
    "support": "A supporting unit stays behind the others, with the point in range.",
    "make-for-the-exit": "Head for the exit edge, at any risk once time is short.",
    "block-the-exit": "Cut off an enemy that has bypassed the points on its way to its exit edge.",
    "spread-out": "Keep to the stacking limit, and keep apart under blast.",
    "avoid-mines": "Go round a known minefield.",
    "lay-smoke": "Blind an enemy whose fire at moving units outweighs the fire at it.",
    "fire-at-the-hex": "With no track to fire at, shell a hex that the enemy is known to use.",
    "raid": "Send the unit that is least missed to a point that the enemy does not guard.",
    "probe": "Go and look for the unseen enemy that contests a point.",
    "stand-off": "Artillery and slow long-range units keep their distance from the point.",
    "evade-shelling": "Keep moving under indirect fire, which hits only a unit that stays.",
    "assemble": "Gather at the doctrine's assembly area, and wait there until its turn.",
}
_BITS = [1 << position for position in range(len(RULES))]
POINT_BIT, FIRE_BIT, FIELD_BIT, COVER_BIT, TOGETHER_BIT, RIDE_BIT, SEARCH_BIT = _BITS[:7]
POSITION_BIT, SUPPORT_BIT, EXIT_BIT, BLOCK_BIT = _BITS[7:11]
SPREAD_BIT, MINES_BIT, SMOKE_BIT, AREA_FIRE_BIT = _BITS[11:15]
RAID_BIT, PROBE_BIT, STANDOFF_BIT, EVADE_BIT, ASSEMBLE_BIT = _BITS[15:]


class ExpertTuning(NamedTuple):
    """The constants at rule weight 1, from `benchmarks/tune.py`. A certain hit has utility 1."""

    # Target selection.
    threat_weight: float = 1.22
    health_exponent: float = 0.168  # prefers a weakened target
    value_exponent: float = 1.86
    firepower_exponent: float = 0.136
    point_target_factor: float = 2.68  # for an enemy that stands on a point
    focus_ratio: float = 0.173  # each target is worth 1 + this times the next in rank
    stale_track_factor: float = 0.26
    indirect_fire_factor: float = 1.0
    min_hit_probability: float = 0.0165  # for a unit that did not fire last turn
    # Fire and danger at the end of a move.
    track_age_decay: float = 0.187
    damage_weight: float = 0.435  # for each point of damage above the first
    next_shot_weight: float = 0.695
    first_shot_weight: float = 0.113  # added where no known enemy would detect the unit
    stale_shot_weight: float = 0.133  # for a shot at an enemy that is out of sight
    pursuit_weight: float = 0.161
    pursuit_timeout_turns: float = 7.68
    local_pursuit_exponent: float = 0.933  # on the strength ratio around the unit
    ahead_pursuit_factor: float = 0.133  # while the side would win
    unarmed_pursuit_factor: float = 0.0  # with no rounds left, and no close combat
    danger_weight: float = 0.386
    strength_exponent: float = 0.0943  # the stronger side weighs danger less
    local_danger_exponent: float = 0.975
    damaged_danger_exponent: float = 0.317
    ahead_danger_factor: float = 1.82
    fire_sharing: float = 0.6  # divides an enemy's fire, for each further unit in its range
    concealment_weight: float = 0.0507  # the share of danger that going undetected avoids
    shelling_weight: float = 0.221
    close_combat_weight: float = 0.794
    latent_danger_weight: float = 0.0416  # from an enemy that one move would bring into range
    cover_weight: float = 0.605
    quiet_cover_weight: float = 0.564  # near the point, while no enemy is
    quiet_cover_range_fraction: float = 1.48  # "near", as a multiple of its range
    height_weight: float = 0.00643  # near the point, for each 20 m of climb
    hiding_weight: float = 0.00711
    step_range_hexes: float = 9.42  # this near to an enemy, it also considers steps of one hex
    fires_on_any_move: float = 1.0  # 0 or 1; with 0, only on the moves that a model can fire on
    # Indirect fire at an enemy in cover, from where it cannot fire back.
    bombard_max_urgency: float = 13.9
    bombard_danger_weight: float = 1.59
    bombard_field_damping: float = 799.0
    # The potential fields.
    overwatch_field_weight: float = 2.42
    point_field_weight: float = 0.00535
    off_overwatch_penalty: float = 0.128
    short_range_overwatch_factor: float = (
        0.316  # if such cover may be out of its range of the point
    )
    out_of_range_penalty: float = 0.135  # for each turn from having the point in range
    contact_field_damping: float = 14.2
    urgency_field_damping: float = 0.0882
    position_range_fraction: float = 0.241  # cover this near the point, by its range, will do
    approaches_obstacles: float = 1.0  # 0 or 1: with no route, it goes as near as it can
    cohesion_weight: float = 0.156
    max_lead_hexes: float = 16.1
    massing_weight: float = 0.0583  # for each hex from the middle of the team, beyond the radius
    massing_radius_hexes: float = 2.22
    # The urgency of standing on a control point.
    on_point_bonus: float = 0.0668
    neutral_point_weight: float = 0.368
    enemy_point_weight: float = 0.419
    own_point_weight: float = 0.0445
    losing_urgency: float = 0.694
    late_game_urgency: float = 1.09
    contact_urgency_damping: float = 21.7
    enemy_capture_urgency: float = 13.2
    own_capture_urgency: float = 0.0136
    follower_urgency_factor: float = 1.0  # for all but the unit that can arrive first
    unopposed_urgency: float = 1.0  # added for that unit, while no enemy is known near the point
    last_chance_urgency: float = 1.02  # added when the side is losing, with few turns to spare
    last_chance_turns: float = 3.14
    probe_weight: float = 0.166  # for each hex from where the unseen enemy may be
    # The choice of the main point. A neutral point with the top score has worth and pull 1.
    main_point_turns: float = 11.7  # the march that such a point justifies; 0 fixes the choice
    decisive_point_worth: float = 14.3
    enemy_point_pull: float = 1.07
    ahead_own_point_pull: float = 2.65
    behind_own_point_pull: float = 0.364
    threatened_point_pull: float = 1.63
    guarded_point_aversion: float = 0.35
    # Raids on the other points.
    max_raider_fraction: float = 0.99
    raid_cost: float = 0.271  # for each turn that the whole force would be away
    raid_guard_aversion: float = 8.97
    unseen_guard_health: float = 0.584
    raid_urgency: float = 6.12
    # Roles. A factor is relative to a unit of the line.
    specialist_delay_turns: float = 5.13  # another unit takes the point, unless this much later
    overwatch_range_fraction: float = 0.5  # replaces `position_range_fraction`
    standoff_range_fraction: float = 0.5  # of its range: artillery's distance from the point
    standoff_weight: float = 0.769  # for each turn beyond that; 0 makes artillery advance too
    too_near_penalty: float = 0.04  # for each hex within it
    scout_danger_factor: float = 0.828
    infantry_danger_factor: float = 0.899
    overwatch_danger_factor: float = 0.758
    artillery_danger_factor: float = 3.18
    scout_pursuit_factor: float = 0.555
    infantry_pursuit_factor: float = 1.46
    overwatch_pursuit_factor: float = 0.2
    artillery_pursuit_factor: float = 0.285
    scout_urgency_factor: float = 0.428
    infantry_urgency_factor: float = 2.94
    overwatch_urgency_factor: float = 0.352
    artillery_urgency_factor: float = 0.205
    # The opening: the main body gathers around a hex first. Only preparation chooses one.
    assembly_turns: float = 0.0
    assembly_column: float = 0.0
    assembly_row: float = 0.0
    assembly_radius_hexes: float = 1.0
    assembly_weight: float = 0.5  # for each hex beyond the radius
    assembly_includes_leader: float = 1.0  # 0 or 1; with 0, one unit still goes for the point
    # Detaching units to the second point.
    detach_min_strength_ratio: float = 1.65
    detached_fraction: float = 0.0
    detached_urgency_factor: float = 1.62
    # Riders dismount within these distances of the point, and of an enemy.
    dismount_point_hexes: float = 3.56
    dismount_enemy_hexes: float = 9.23
    # The rest apply only under optional rules.
    garrison_urgency: float = 7.56
    exit_urgency: float = 14.5  # for each turn from the exit edge
    deadline_urgency: float = 19.7  # added once any delay may lose the game
    formation_cohesion_weight: float = 0.0793  # these two replace their namesakes in formation
    formation_max_lead_hexes: float = 4.57
    full_hex_penalty: float = 0.0176  # besides the loss of the hex's cover
    defile_penalty: float = 0.599  # for stopping where it blocks the others
    shared_hex_penalty: float = 0.6  # under blast, for each other unit in the hex
    neighbour_penalty: float = 0.151  # under blast, for each unit in a neighbouring hex
    last_loss_danger_factor: float = 5.81  # for a damaged unit whose loss would reach `loss_limit`
