"""The decision service's process: it connects the storage, the sessions and the servicers."""

import asyncio

import grpc
from prometheus_client import REGISTRY

from maproom.decision.advice.adviser_client import AdviserClient
from maproom.decision.api.course_service import CourseService
from maproom.decision.api.debrief_service import DebriefService
from maproom.decision.api.decision_service import DecisionServicer
from maproom.decision.api.drill_service import DrillService
from maproom.decision.api.external_service import ExternalService
from maproom.decision.api.library_service import LibraryService
from maproom.decision.api.overlay_service import OverlayService
from maproom.decision.api.preparation_service import PreparationService
from maproom.decision.api.review_service import ReviewService
from maproom.decision.course.class_history import ClassHistory
from maproom.decision.course.member_reader import MemberReader
from maproom.decision.drills.attempts import AttemptManager
from maproom.decision.drills.backup import DrillBackupHandler
from maproom.decision.drills.creation import DrillFactory
from maproom.decision.drills.results import GradingRunner
from maproom.decision.drills.store import ATTEMPT_ID_PREFIX, DrillStore
from maproom.decision.metrics import ExerciseTurnCollector
from maproom.decision.preparation.manager import PreparationManager
from maproom.decision.preparation.worker_client import WorkerClient
from maproom.decision.review.reviewer import Reviewer
from maproom.decision.sessions.dependencies import SessionDependencies
from maproom.decision.sessions.factory import ExerciseFactory
from maproom.decision.sessions.instruction_builder import InstructionBuilder
from maproom.decision.sessions.instruction_writer import InstructionWriter
from maproom.decision.sessions.manager import SessionManager
from maproom.decision.sessions.opponents import OpponentResolver
from maproom.decision.storage.backup import ExerciseBackupHandler, ScenarioBackupHandler
from maproom.decision.storage.record_store import RecordStore
from maproom.decision.storage.scenario_repository import ScenarioRepository
from maproom.runtime.backup import StoreServicer
from maproom.runtime.clients.model_client import ModelClient
from maproom.runtime.replicas import create_service_channel
from maproom.runtime.rpc import create_channel
from maproom.runtime.service import Service, run_service
from maproom.runtime.storage.database import Database
from maproom.runtime.warmup import KernelGroup, warm_up_kernels
from maproom.v1 import course_pb2_grpc
from maproom.v1 import decision_pb2_grpc as rpc
from maproom.v1.debrief_pb2_grpc import add_DebriefServiceServicer_to_server
from maproom.v1.drill_pb2_grpc import add_DrillServiceServicer_to_server
from maproom.v1.expert_pb2_grpc import ExpertServiceStub
from maproom.v1.external_pb2_grpc import add_ExternalServiceServicer_to_server
from maproom.v1.forecast_pb2_grpc import ForecastServiceStub
from maproom.v1.overlay_pb2_grpc import add_OverlayServiceServicer_to_server
from maproom.v1.preparation_pb2_grpc import add_PreparationServiceServicer_to_server
from maproom.v1.review_pb2_grpc import add_ReviewServiceServicer_to_server
from maproom.v1.store_pb2_grpc import add_StoreServiceServicer_to_server


class DecisionService(Service):
    name = "decision"

    def warm_up(self) -> None:
        warm_up_kernels(KernelGroup.ORDER_CHECKS)

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        database = Database(self.settings, self.name)
        records = RecordStore(database)
        scenarios = ScenarioRepository(database)
        models = ModelClient(self.settings)
        advisers = AdviserClient(self.bus, self.settings.advice_deadline_s)
        forecast_channel = create_service_channel(self.settings, "forecast")
        preparations = PreparationManager(
            self.settings, WorkerClient(forecast_channel), advisers.get_active_models
        )
        self._preparation_task = asyncio.create_task(preparations.run(scenarios.load_game))
        dependencies = SessionDependencies(
            records=records,
            bus=self.bus,
            advisers=advisers,
            expert=ExpertServiceStub(create_service_channel(self.settings, "expert")),
            forecast=ForecastServiceStub(forecast_channel),
            preparations=preparations,
        )
        sessions = SessionManager(scenarios, dependencies)
        opponents = OpponentResolver(models, advisers)
        builder = InstructionBuilder(scenarios)
        writer = InstructionWriter(sessions, builder, self.bus)
        member_reader = MemberReader(sessions)
        history = ClassHistory(records, member_reader)
        factory = ExerciseFactory(sessions, scenarios, opponents, builder, history, dependencies)
        sessions.resume_exercises()
        REGISTRY.register(ExerciseTurnCollector(sessions.iter_running_turns))

        simulation_channel = create_channel(self.settings, "simulation")
        decision_servicer = DecisionServicer(
            sessions, factory, writer, scenarios, dependencies, simulation_channel
        )
        external_service = ExternalService(factory, scenarios, advisers, preparations)
        course_service = CourseService(sessions, writer, member_reader, history, dependencies)
        course_pb2_grpc.add_CourseServiceServicer_to_server(course_service, server)
        course_pb2_grpc.add_AssignmentServiceServicer_to_server(course_service, server)
        reviewer = Reviewer(scenarios, dependencies)
        review_service = ReviewService(sessions, reviewer, records)
        drills = DrillStore(database)
        attempts = AttemptManager(drills, scenarios, dependencies)
        sessions.register_source(ATTEMPT_ID_PREFIX, attempts)
        gradings = GradingRunner(drills, scenarios, reviewer)
        drill_factory = DrillFactory(drills, reviewer, dependencies)
        drill_service = DrillService(
            drills, drill_factory, attempts, gradings, reviewer.queue, sessions, records
        )
        debrief_service = DebriefService(reviewer, drills, gradings, sessions, records)
        backup_handlers = {
            "drills": DrillBackupHandler(drills, attempts, records, scenarios),
            "scenarios": ScenarioBackupHandler(scenarios),
            "exercises": ExerciseBackupHandler(records, scenarios, sessions),
        }
        rpc.add_DecisionServiceServicer_to_server(decision_servicer, server)
        rpc.add_LibraryServiceServicer_to_server(LibraryService(scenarios), server)
        rpc.add_ClassServiceServicer_to_server(decision_servicer, server)
        add_ExternalServiceServicer_to_server(external_service, server)
        add_OverlayServiceServicer_to_server(OverlayService(sessions, records), server)
        add_ReviewServiceServicer_to_server(review_service, server)
        add_DrillServiceServicer_to_server(drill_service, server)
        add_DebriefServiceServicer_to_server(debrief_service, server)
        add_PreparationServiceServicer_to_server(
            PreparationService(preparations, opponents, scenarios), server
        )
        add_StoreServiceServicer_to_server(StoreServicer(backup_handlers), server)
        names = ("Decision", "Library", "Class", "External", "Review", "Preparation", "Store")
        later_names = ("Overlay", "Course", "Assignment", "Drill", "Debrief")
        return [f"maproom.v1.{name}Service" for name in (*names, *later_names)]

    async def stop(self) -> None:
        self._preparation_task.cancel()
        await asyncio.wait([self._preparation_task])


if __name__ == "__main__":
    run_service(DecisionService)
