"""Records an instructor's instruction in an exercise that has begun."""

from maproom.common.errors import FailedPreconditionError
from maproom.common.idempotency import require_same_request
from maproom.decision.sessions.instruction_builder import InstructionBuilder
from maproom.decision.sessions.manager import SessionManager
from maproom.runtime.bus import Bus
from maproom.runtime.clients.game_cache import publish_prefetch
from maproom.v1.record_pb2 import Entry, Instruction, RequestFingerprint


class InstructionWriter:
    def __init__(self, sessions: SessionManager, builder: InstructionBuilder, bus: Bus) -> None:
        self._sessions = sessions
        self._builder = builder
        self._bus = bus

    async def record_instruction(
        self,
        exercise_id: str,
        requested: Instruction,
        user: str,
        fingerprint: RequestFingerprint | None,
        origin: Entry.Origin.ValueType = Entry.ORIGIN_UNSPECIFIED,
    ) -> Instruction:
        """Return the instruction as it was recorded, now or by the first use of `fingerprint`."""
        session = await self._sessions.load_session(exercise_id)
        # Building a reinforcement's scenario yields the loop, and a repeat must wait for that.
        async with session.instruction_lock:
            session.recover_failed_write()
            exercise = session.exercise
            if fingerprint and (entry := exercise.instructions_by_key.get(fingerprint.key_sha256)):
                require_same_request(entry.request, fingerprint)
                return entry.instruction
            instruction = await self._builder.build_instruction(exercise, requested, user)
            if self._sessions.get_loaded_session(exercise_id) is not session:
                raise FailedPreconditionError(f"{exercise_id} was archived meanwhile")
            session.write_entries(
                Entry(instruction=instruction, request=fingerprint, origin=origin)
            )
        session.advance()
        for scenario_hash in instruction.scenario_hashes[:1]:
            publish_prefetch(self._bus, exercise_id, scenario_hash)
        return instruction
