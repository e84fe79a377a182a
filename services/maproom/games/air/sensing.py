"""Detection and tracking: which raiders the defender sees, and which tracks it keeps."""

from maproom.games.air import tables
from maproom.games.air.geometry import compute_direction, compute_distance_km, is_in_sector
from maproom.games.air.identification import identify_track, is_identified_decoy
from maproom.games.air.tables import GameSlice
from maproom.games.detailed_mode import NOISE_PURPOSE, is_detection_missed
from maproom.games.view import View
from maproom.kernels.dice import roll, scale_to_range
from maproom.kernels.jit import Array, Row, Table, internal_kernel, kernel

DROPPED_AGE = 1 << 20  # the `age_turns` of a track that is no longer shown
_MAX_NOISE_KM = 1.0
_EVENTS_THAT_KEEP_A_TRACK = (tables.MISS, tables.UNGUIDED, tables.DECOY_IDENTIFIED)


@internal_kernel
def mark_jammed(game: Row, game_slice: GameSlice) -> None:
    """Set `jammed` in each flying raider that a jammer covers, and clear it in the others."""
    raiders = game_slice.raiders[: game.raider_count]
    for raider in raiders:
        raider.jammed = False
    for jammer in raiders:
        jam_km = game_slice.raider_types[jammer.type].jam_km
        if jam_km > 0 and jammer.status == tables.FLYING and not jammer.leaving:
            for raider in raiders:
                if raider.status == tables.FLYING and compute_distance_km(jammer, raider) <= jam_km:
                    raider.jammed = True


@kernel
def is_detectable(parameters: Row, game_slice: GameSlice, raider: Row) -> bool:
    """Return whether a site's early warning, or a radar that is on, covers `raider`."""
    raider_type = game_slice.raider_types[raider.type]
    range_factor = raider_type.signature
    if raider.jammed and raider_type.jam_km == 0:  # a jammer's own emission reveals it
        range_factor *= parameters.jammed_sight_factor
    for site in game_slice.sites:
        if compute_distance_km(site, raider) <= parameters.early_warning_km * range_factor:
            return True
    for unit in game_slice.units:
        unit_type = game_slice.unit_types[unit.type]
        if unit.radar_on:
            distance_km = compute_distance_km(unit, raider)
            if distance_km <= unit_type.radar_km * range_factor:
                facing = compute_direction(unit.sector_deg)
                if is_in_sector(unit, unit_type, facing, raider, distance_km):
                    return True
    return False


@kernel
def _age_tracks(game: Row, parameters: Row, game_slice: GameSlice) -> None:
    for track in game_slice.tracks[: game.track_count]:
        is_retained = track.age_turns < parameters.track_turns
        track.age_turns = track.age_turns + 1 if is_retained else DROPPED_AGE
        track.kill_chance = 0.0


@kernel
def _sample_noise_km(game: Row, key: int) -> float:
    uniform = roll(game.seed, game.turn, key, NOISE_PURPOSE)
    return scale_to_range(uniform, -_MAX_NOISE_KM, _MAX_NOISE_KM)


@kernel
def _record_detection(game: Row, parameters: Row, game_slice: GameSlice, row: int) -> None:
    """Copy the raider in `row` to its track."""
    raider = game_slice.raiders[row]
    track = game_slice.tracks[raider.track - 1]
    track.id = raider.track
    track.type = raider.type
    track.age_turns = 0
    track.x, track.y = raider.x, raider.y
    track.vx, track.vy = raider.vx, raider.vy
    track.payload = raider.payload
    track.leaving = raider.leaving
    track.jammed = raider.jammed
    track.misses = raider.misses
    if track.unidentified:
        identify_track(game, parameters, game_slice, raider, track)
    if is_identified_decoy(game_slice, raider):
        track.type = game_slice.raider_types[raider.type].decoy_type
        track.payload = 0
    if parameters.detailed:
        track.x += _sample_noise_km(game, 2 * row)
        track.y += _sample_noise_km(game, 2 * row + 1)


@kernel
def _sort_by_distance(rows: Array, raiders: Table) -> None:
    """Sort `rows` in place by their raiders' distance from the origin. It allocates nothing."""
    for index in range(1, len(rows)):
        row = rows[index]
        squared_km = raiders[row].x ** 2 + raiders[row].y ** 2
        while index > 0:
            previous = raiders[rows[index - 1]]
            if previous.x**2 + previous.y**2 <= squared_km:
                break
            rows[index] = rows[index - 1]
            index -= 1
        rows[index] = row


@kernel
def _create_tracks(game: Row, parameters: Row, game_slice: GameSlice, count: int) -> None:
    """Create the tracks of the next `count` raiders in `track_raider_rows`."""
    rows = game_slice.track_raider_rows[game.track_count : game.track_count + count]
    if parameters.has_decoys:  # ids in the order of the rows would reveal the decoys
        _sort_by_distance(rows, game_slice.raiders)
    for row in rows:
        raider = game_slice.raiders[row]
        track = game_slice.tracks[game.track_count]
        track.kill_chance = 0.0
        track.unidentified = game_slice.raider_types[raider.type].decoy_share > 0
        game.track_count += 1
        raider.track = game.track_count
        _record_detection(game, parameters, game_slice, row)


@kernel
def _drop_finished_tracks(game: Row, game_slice: GameSlice) -> None:
    """Kills and impacts are reported to the defender, so their tracks are dropped at once."""
    for event in game_slice.events[: game.event_count]:
        if event.contact and event.kind not in _EVENTS_THAT_KEEP_A_TRACK:
            game_slice.tracks[event.contact - 1].age_turns = DROPPED_AGE


@kernel
def _count_salvos_in_flight(game_slice: GameSlice) -> None:
    """Compute each unit's `guiding` and each track's `kill_chance`."""
    for row, unit in enumerate(game_slice.units):
        unit.guiding = 0
        for salvo in game_slice.salvos[row]:
            if salvo.shots:
                track = game_slice.tracks[game_slice.raiders[salvo.raider_row].track - 1]
                track.kill_chance += (1.0 - track.kill_chance) * salvo.kill_chance
                unit.guiding += track.age_turns != DROPPED_AGE


@kernel
def update_tracks(game: Row, parameters: Row, game_slice: GameSlice) -> None:
    """Update the defender's picture, after a reset or at the end of a turn."""
    mark_jammed(game, game_slice)
    _age_tracks(game, parameters, game_slice)
    new_track_count = 0
    for row, raider in enumerate(game_slice.raiders[: game.raider_count]):
        if raider.status != tables.FLYING or not is_detectable(parameters, game_slice, raider):
            continue
        if parameters.detailed and is_detection_missed(game.seed, game.turn, row):
            continue
        if raider.track:
            _record_detection(game, parameters, game_slice, row)
        else:
            game_slice.track_raider_rows[game.track_count + new_track_count] = row
            new_track_count += 1
    _create_tracks(game, parameters, game_slice, new_track_count)
    _drop_finished_tracks(game, game_slice)
    _count_salvos_in_flight(game_slice)
    game.contact_count = 0
    for track in game_slice.tracks[: game.track_count]:
        game.contact_count += track.age_turns != DROPPED_AGE


@kernel
def fill_view(state: tables.State, view: View) -> None:
    """Write the header and the contacts of `view`."""
    for game_index, game in enumerate(state.games):
        header = view.header[game_index]
        header.turn = game.turn
        header.result = game.result
        header.score = game.score
        header.enemy_score = game.enemy_score
        header.units = state.units.shape[1]
        header.objectives = state.sites.shape[1]
        header.contacts = 0
        for track in state.tracks[game_index, : game.track_count]:
            if track.age_turns != DROPPED_AGE:
                view.contacts[game_index, header.contacts] = track
                header.contacts += 1
