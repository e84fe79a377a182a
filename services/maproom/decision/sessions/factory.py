"""Creates exercises: new ones, a class's, branches, and those of external simulators."""

import asyncio
import copy
import hashlib
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from maproom.arena.preparation.local import PREPARED_PLAYERS
from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    ServiceError,
)
from maproom.common.idempotency import (
    ID_LENGTH,
    compute_fingerprint,
    create_resource_id,
    require_same_request,
)
from maproom.common.limits import MAX_CLASS_SIZE
from maproom.common.names import validate_name, validate_user_name
from maproom.decision.course.class_history import (
    ClassHistory,
    repeats_class_start,
    select_inherited_entries,
)
from maproom.decision.exercise.state import Exercise
from maproom.decision.preparation.opponents import pin_prepared_opponent
from maproom.decision.sessions.branches import build_branch_start
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.external_session import ExternalSession
from maproom.decision.sessions.instruction_builder import InstructionBuilder
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.sessions.opponents import OpponentResolver
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.games.game import Game
from maproom.games.seeds import MAX_SEED, require_seed
from maproom.runtime.compilation import require_compiled
from maproom.v1 import decision_pb2 as api
from maproom.v1.external_pb2 import Hello
from maproom.v1.record_pb2 import Entry, Instruction, RequestFingerprint, Start

MAX_OPENING_INSTRUCTIONS = 20
_FIRST_ADVICE_TIMEOUT_S = 0.25
# The fields of `Start` that the members of a class share, and that a simulator's run keeps.
_CLASS_FIELDS = ("scenario_hash", "seed", "side", "opponent")
_RUN_FIELDS = ("user", "scenario_hash", "side")


class ExerciseFactory:
    """Validates a request for an exercise, and stores the first entries of its record."""

    def __init__(
        self,
        sessions: SessionManager,
        scenarios: ScenarioRepository,
        opponents: OpponentResolver,
        builder: InstructionBuilder,
        history: ClassHistory,
        dependencies: SessionDependencies,
    ) -> None:
        self._sessions = sessions
        self._scenarios = scenarios
        self._opponents = opponents
        self._builder = builder
        self._history = history
        self._records = dependencies.records
        self._preparations = dependencies.preparations
        self._lock = asyncio.Lock()  # held from checking a key or a class until the write
        self._background_tasks: set[asyncio.Task[None]] = set()

    async def start_exercise(self, request: api.StartExerciseRequest, user: str) -> api.Exercise:
        """Create an exercise, or return the one that the request's idempotency key created."""
        fingerprint = compute_fingerprint(request, user)
        async with self._lock_class(request.class_name) as history:
            if existing := await self._find_repeat(fingerprint):
                return existing
            start = await self._build_start(request, user)
            start.exercise = create_resource_id(fingerprint)
            if request.commander:
                validate_user_name(request.commander)
                start.commander = request.commander
            _check_class_size(len(self._list_members(start.class_name)) + 1)
            entries = await self._list_opening_instructions(start, request.instructions, history)
            return await self._create_exercise(start, entries, fingerprint)

    async def start_class(
        self, request: api.StartClassExercisesRequest, user: str
    ) -> list[api.Exercise]:
        """Return an exercise for each commander: their unfinished one, or else a new one."""
        async with self._lock_class(request.template.class_name) as history:
            template = await self._build_start(request.template, user)
            members = self._list_members(template.class_name)
            unfinished = {
                member.commander.casefold(): member for member in members if not member.result
            }
            new_names = [name for name in request.commanders if name.casefold() not in unfinished]
            _check_class_size(len(members) + len(new_names))
            origin = Entry.ORIGIN_UNSPECIFIED if members else Entry.ORIGIN_CLASS_START
            entries = await self._list_opening_instructions(
                template, request.template.instructions, history, origin
            )
            records = []
            for name in new_names:
                start = copy.deepcopy(template)
                start.exercise = create_resource_id(None)
                start.commander = name
                records.append(await self._build_entries(start, entries))
            created = self._sessions.create_exercises(records)
        task = asyncio.create_task(self._open_in_sequence(created))
        self._background_tasks.add(task)
        task.add_done_callback(self._background_tasks.discard)
        unfinished |= {member.commander.casefold(): member for member in created}
        return [unfinished[name.casefold()] for name in request.commanders]

    async def branch_exercise(
        self, request: api.BranchExerciseRequest, user: str, commander: str = ""
    ) -> api.Exercise:
        """Create an exercise that continues from a turn of a finished one."""
        fingerprint = compute_fingerprint(request, user)
        async with self._lock:
            if existing := await self._find_repeat(fingerprint):
                return existing
            start = build_branch_start(await self._load_exercise(request.exercise), request)
            start.exercise = create_resource_id(fingerprint)
            start.user = user
            start.commander = commander
            await self._opponents.require_model(start)
            return await self._create_exercise(start, (), fingerprint)

    async def attach_simulator(self, hello: Hello, game: Game[Any], user: str) -> ExternalSession:
        """Return the session of a simulator's run, which is created at its first hello."""
        start = Start(
            exercise=hashlib.sha256(f"{user}/{hello.run}".encode()).hexdigest()[:ID_LENGTH],
            user=user,
            side=game.sides[game.get_side_index(hello.declaration.side)],
            simulator=hello.simulator,
            scenario_hash=game.scenario.hash,
        )
        # Nothing is awaited between this check and the write, so concurrent hellos need no lock.
        is_loaded = self._sessions.get_loaded_session(start.exercise) is not None
        if not (is_loaded or self._records.has_record(start.exercise)):
            self._scenarios.store_scenario(game)
            self._sessions.create_exercises([[_build_start_entry(start, game)]])
        session = await self._sessions.load_session(start.exercise)
        is_same_run = _have_equal_fields(start, session.exercise.start, _RUN_FIELDS)
        if not (is_same_run and isinstance(session, ExternalSession)):
            raise FailedPreconditionError(
                "hello.run: it began with another declaration; use a new run"
            )
        return session

    @asynccontextmanager
    async def _lock_class(self, class_name: str) -> AsyncIterator[list[Entry]]:
        """Yield a class's history. Other exercises can start while it is read."""
        async with self._history.get_lock(class_name):
            history = await self._history.read_entries(class_name)
            async with self._lock:
                yield history

    async def _load_exercise(self, exercise_id: str) -> Exercise:
        return (await self._sessions.load_session(exercise_id)).exercise

    async def _find_repeat(self, fingerprint: RequestFingerprint | None) -> api.Exercise | None:
        """Return the exercise that an earlier request with this idempotency key created."""
        if fingerprint is None:
            return None
        try:
            exercise = await self._load_exercise(create_resource_id(fingerprint))
        except NotFoundError:
            return None
        require_same_request(exercise.start_request, fingerprint)
        return exercise.build_summary()

    async def _build_start(self, request: api.StartExerciseRequest, user: str) -> Start:
        """Return the request's Start, without an exercise id or a commander."""
        if len(request.instructions) > MAX_OPENING_INSTRUCTIONS:
            raise InvalidArgumentError(f"instructions: give {MAX_OPENING_INSTRUCTIONS} at most")
        if any(instruction.HasField("injection") for instruction in request.instructions):
            raise InvalidArgumentError(
                "instructions: an injection needs an exercise that has begun"
            )
        game = await self._scenarios.load_game(request.scenario)
        require_compiled(game.name)
        seed = request.seed if request.HasField("seed") else secrets.randbelow(MAX_SEED)
        require_seed(seed)
        opponent, opponent_sha256 = await self._opponents.resolve_opponent(game, request.opponent)
        start = Start(
            scenario_hash=game.scenario.hash,
            seed=seed,
            user=user,
            side=game.sides[game.get_side_index(request.side)],
            opponent=opponent,
            opponent_sha256=opponent_sha256,
            class_name=request.class_name,
        )
        if request.class_name:
            validate_name(request.class_name, "class")
        if members := self._list_members(request.class_name):
            class_start = (await self._load_exercise(members[0].id)).start
            _join_class(start, class_start, is_seed_chosen=request.HasField("seed"))
            await self._opponents.require_model(start)
        elif opponent in PREPARED_PLAYERS:
            pin_prepared_opponent(self._preparations, game, start)
        self._scenarios.store_scenario(game)
        return start

    def _list_members(self, class_name: str) -> list[api.Exercise]:
        return self._records.list_summaries(class_name=class_name) if class_name else []

    async def _list_opening_instructions(
        self,
        start: Start,
        requested: Sequence[Instruction],
        history: Sequence[Entry],
        origin: Entry.Origin.ValueType = Entry.ORIGIN_UNSPECIFIED,
    ) -> list[Entry]:
        """Return what `start` inherits from its class's `history`, and then what is `requested`."""
        game = await self._scenarios.load_game(start.scenario_hash)
        entries = select_inherited_entries(history, game.scenario.max_turns - 1)
        for instruction in requested:
            if not repeats_class_start(instruction, history):
                entries.append(Entry(instruction=instruction, origin=origin))
                entries[-1].instruction.user = start.user
        return entries

    async def _build_entries(
        self,
        start: Start,
        opening_entries: Sequence[Entry],
        fingerprint: RequestFingerprint | None = None,
    ) -> list[Entry]:
        """Return a new record's entries, with the instructions in `opening_entries` validated."""
        game = await self._scenarios.load_game(start.scenario_hash)
        entries = [_build_start_entry(start, game, fingerprint)]
        exercise = Exercise(entries[0], self._scenarios.get_game)
        for entry in map(copy.deepcopy, opening_entries):
            user = entry.instruction.user
            instruction = await self._builder.build_instruction(exercise, entry.instruction, user)
            entry.instruction.CopyFrom(instruction)
            entry.at_s = entries[0].at_s
            exercise.apply(entry)  # the next instruction is validated against the new state
            entries.append(entry)
        return entries

    async def _create_exercise(
        self,
        start: Start,
        opening_entries: Sequence[Entry],
        fingerprint: RequestFingerprint | None,
    ) -> api.Exercise:
        entries = await self._build_entries(start, opening_entries, fingerprint)
        self._sessions.create_exercises([entries])
        return (await self._load_exercise(start.exercise)).build_summary()

    async def _open_in_sequence(self, summaries: Sequence[api.Exercise]) -> None:
        """If a whole class asked at once, the advisers would miss their deadline."""
        for summary in summaries:
            with suppress(ServiceError):  # after any error, it opens at its commander's first call
                session = await self._sessions.load_session(summary.id)
                await session.wait_for_turn(summary.side, _FIRST_ADVICE_TIMEOUT_S)


def _build_start_entry(
    start: Start, game: Game[Any], fingerprint: RequestFingerprint | None = None
) -> Entry:
    start.rules_version = game.rules_version
    return Entry(at_s=time.time(), start=start, request=fingerprint)


def _check_class_size(member_count: int) -> None:
    if member_count > MAX_CLASS_SIZE:
        raise FailedPreconditionError(
            f"the class would pass the limit of {MAX_CLASS_SIZE} exercises"
        )


def _have_equal_fields(start: Start, other: Start, field_names: Sequence[str]) -> bool:
    return all(getattr(start, name) == getattr(other, name) for name in field_names)


def _join_class(start: Start, class_start: Start, is_seed_chosen: bool) -> None:
    """Give `start` the name, seed and opponent's model or doctrine of a member of its class."""
    start.class_name = class_start.class_name
    start.opponent_sha256 = class_start.opponent_sha256
    if class_start.HasField("opponent_doctrine"):
        start.opponent_doctrine.CopyFrom(class_start.opponent_doctrine)
    if not is_seed_chosen:
        start.seed = class_start.seed
    if not _have_equal_fields(start, class_start, _CLASS_FIELDS):
        raise FailedPreconditionError(
            f"the class {start.class_name!r} began with another scenario, seed, side or "
            "opponent; give this one another name"
        )
