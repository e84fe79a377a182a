"""The trainer service. It starts without torch, and trains in child processes."""

import asyncio
import hashlib
import json
import secrets
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import grpc
from google.protobuf import json_format

from maproom.common.atomic_write import write_atomically
from maproom.common.cpu import count_machine_cores
from maproom.common.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from maproom.common.idempotency import compute_fingerprint, require_same_request
from maproom.common.labels import format_model_label
from maproom.common.names import MAX_NAME_LENGTH, validate_name
from maproom.games.scenario import format_suggestion
from maproom.runtime.backup import StoreServicer
from maproom.runtime.clients.model_client import ModelClient
from maproom.runtime.clients.scenario_client import ScenarioClient
from maproom.runtime.rpc import Context, get_caller, get_caller_name
from maproom.runtime.service import Service, run_service
from maproom.runtime.storage.database import Database
from maproom.trainer.algorithms import list_algorithm_names, list_networks
from maproom.trainer.jobs import quotas, worker
from maproom.trainer.jobs.job_runner import JobRunner
from maproom.trainer.jobs.repository import JobRepository
from maproom.trainer.league.plan import get_member_path, normalize_league
from maproom.trainer.run.recipe import Recipe, require_train_extra
from maproom.v1 import trainer_pb2 as api
from maproom.v1 import trainer_pb2_grpc as rpc
from maproom.v1.gateway_pb2 import ROLE_ADMIN, User
from maproom.v1.store_pb2_grpc import add_StoreServiceServicer_to_server


class TrainerService(Service, rpc.TrainerServiceServicer):
    name = "trainer"

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        self._jobs = JobRepository(Database(self.settings, self.name))
        self._scenarios = ScenarioClient(self.settings)
        self._models = ModelClient(self.settings)
        self._runners: dict[str, JobRunner] = {}  # by job id
        self._start_lock = asyncio.Lock()
        for job in self._jobs.list_newest_first():
            if job.state == job.STATE_RUNNING:  # the trainer was killed while it ran
                self._launch_job(job)
        rpc.add_TrainerServiceServicer_to_server(self, server)
        add_StoreServiceServicer_to_server(StoreServicer({"jobs": self._jobs}), server)
        return ["maproom.v1.TrainerService", "maproom.v1.StoreService"]

    async def stop(self) -> None:
        # A job whose state cannot be saved stays running in the database, and resumes at start.
        stops = [runner.stop() for runner in self._runners.values()]
        await asyncio.gather(*stops, return_exceptions=True)

    async def StartJob(
        self, request: api.StartJobRequest, context: Context
    ) -> api.StartJobResponse:
        user = get_caller(context)
        fingerprint = compute_fingerprint(request, user.name)
        async with self._start_lock:  # a repeat may arrive while the first request is in progress
            if fingerprint and (job := self._jobs.find_by_key(fingerprint.key_sha256)):
                require_same_request(job.fingerprint, fingerprint)
                return api.StartJobResponse(job=job)
            job = api.Job(
                id=secrets.token_hex(6), request=request, user=user.name, fingerprint=fingerprint
            )
            job.request.ClearField("idempotency_key")
            await self._prepare_job(job, user)
            self._launch_job(job)
            return api.StartJobResponse(job=job)

    async def ResumeJob(
        self, request: api.ResumeJobRequest, context: Context
    ) -> api.ResumeJobResponse:
        require_train_extra()
        job = self._jobs.get(request.id)
        user = get_caller(context)
        if job.state == job.STATE_FINISHED:
            raise FailedPreconditionError(f"job {job.id} has finished")
        running_jobs = self._list_running_jobs()
        if job.id not in (running_job.id for running_job in running_jobs):
            quotas.require_capacity(user, job.request, running_jobs)
            if not (job.folder and (self._get_job_directory(job) / worker.RECIPE_FILE).exists()):
                raise FailedPreconditionError(
                    f"job {job.id} has no files on this machine to resume from; start a new job"
                )
            job.resumed_by = "" if user.name == job.user else user.name
            self._launch_job(job)
        return api.ResumeJobResponse(job=job)

    async def ListAlgorithms(
        self, request: api.ListAlgorithmsRequest, context: Context
    ) -> api.ListAlgorithmsResponse:
        return api.ListAlgorithmsResponse(
            algorithms=list_algorithm_names(), networks=list_networks()
        )

    async def GetJob(self, request: api.GetJobRequest, context: Context) -> api.GetJobResponse:
        return api.GetJobResponse(job=self._jobs.get(request.id))

    async def ListJobs(
        self, request: api.ListJobsRequest, context: Context
    ) -> api.ListJobsResponse:
        jobs = self._jobs.list_newest_first()
        for job in jobs:
            job.ClearField("curve")
            job.ClearField("standings")
        return api.ListJobsResponse(jobs=jobs)

    async def StopJob(self, request: api.StopJobRequest, context: Context) -> api.StopJobResponse:
        if runner := self._runners.get(request.id):
            await runner.stop(get_caller_name(context))
        return api.StopJobResponse(job=self._jobs.get(request.id))

    async def EnlistMember(
        self, request: api.EnlistMemberRequest, context: Context
    ) -> api.EnlistMemberResponse:
        job = self._jobs.get(request.id)
        name = request.member.lower()
        members = {member.name: member for member in job.standings.members}
        if name not in members:
            hint = format_suggestion(name[:80], members) if members else "it has no league"
            raise NotFoundError(f"job {job.id} has no member {name[:80]!r}; {hint}")
        if members[name].is_script:
            return api.EnlistMemberResponse(opponent=name)
        validate_name(name, "member")  # it may have come from a backup
        member_path = get_member_path(self._get_job_directory(job), name)
        if not member_path.exists():
            raise FailedPreconditionError(f"the members of job {job.id} are not on this machine")
        model_name = f"{job.request.model_name[: MAX_NAME_LENGTH - len(name) - 1]}-{name}"
        model = await self._models.add_model(model_name, member_path.read_bytes())
        return api.EnlistMemberResponse(opponent=format_model_label(model))

    async def GetUsage(
        self, request: api.GetUsageRequest, context: Context
    ) -> api.GetUsageResponse:
        user = get_caller(context)
        usages = quotas.compute_usages(self._jobs.list_newest_first(), user.name)
        if user.role != ROLE_ADMIN:
            usages = usages[:1]
        return api.GetUsageResponse(usages=usages, machine_cores=count_machine_cores())

    async def _prepare_job(self, job: api.Job, user: User) -> None:
        """Validate a new job, resolve its scenario, and write the worker's input files."""
        request = job.request
        require_train_extra()
        validate_name(request.model_name, "model")
        recipe = Recipe.from_request(request)
        document = await self._scenarios.fetch_document(request.scenario)
        job.game = json.loads(document)["game"]
        job.scenario_hash = hashlib.sha256(document).hexdigest()
        await self._require_available_name(request.model_name, job.game)
        files = {
            worker.RECIPE_FILE: json.dumps(asdict(recipe)).encode(),
            worker.SCENARIO_FILE: document,
        }
        if request.initial_model:
            files[worker.INITIAL_MODEL_FILE] = await self._download_initial_model(job)
        if request.HasField("league"):
            files |= await self._build_league_files(job)
        elif request.workers > 1:
            raise InvalidArgumentError("workers: only a league has several")
        quotas.require_capacity(user, request, self._list_running_jobs())
        for name, content in files.items():
            write_atomically(self._get_job_directory(job) / name, content)

    async def _require_available_name(self, name: str, game: str) -> None:
        """All versions of a model play one game, so inference would reject it after training."""
        games = {
            job.game
            for job in self._jobs.list_newest_first()
            if job.request.model_name == name
            and job.state in (job.STATE_RUNNING, job.STATE_FINISHED)
        }
        with suppress(NotFoundError):
            if (model := await self._models.get_model(name)).name == name:
                games.add(model.game)
        if other_games := games - {game, ""}:
            raise FailedPreconditionError(
                f"model_name={name!r} names a model for {min(other_games)}, and this job trains "
                f"one for {game}; choose another name"
            )

    async def _download_initial_model(self, job: api.Job) -> bytes:
        """Return the model to fine-tune, and write its exact version into the job's request."""
        request = job.request
        if request.HasField("league"):
            raise InvalidArgumentError("initial_model: a league's agents cannot begin with a model")
        model = await self._models.get_model(request.initial_model)
        request.initial_model = format_model_label(model)
        if model.game != job.game:
            raise InvalidArgumentError(
                f"initial_model={request.initial_model!r} plays {model.game}, "
                f"and this job trains a model for {job.game}"
            )
        return await self._models.download_model(model)

    async def _build_league_files(self, job: api.Job) -> dict[str, bytes]:
        """Return the league's configuration and its frozen models, by file name."""
        league = normalize_league(job.request.league)
        files = {}
        for index, name in enumerate(league.frozen):
            model = await self._models.get_model(name)
            file_name = f"{format_model_label(model)}.onnx"
            files[file_name] = await self._models.download_model(model)
            league.frozen[index] = str(self._get_job_directory(job) / file_name)
        return files | {worker.LEAGUE_FILE: json_format.MessageToJson(league).encode()}

    def _get_job_directory(self, job: api.Job) -> Path:
        validate_name(job.id, "job")  # it may have come from a backup
        return self.settings.data / "jobs" / job.id

    def _list_running_jobs(self) -> list[api.Job]:
        return [runner.job for runner in self._runners.values() if not runner.task.done()]

    def _launch_job(self, job: api.Job) -> None:
        job.state = job.STATE_RUNNING
        job.failure = ""
        job.stopped_by = ""
        job.folder = str(self._get_job_directory(job))
        self._jobs.save(job)
        self._runners = {
            job_id: runner for job_id, runner in self._runners.items() if not runner.task.done()
        }
        self._runners[job.id] = JobRunner(job, self._jobs, self._models)


if __name__ == "__main__":
    run_service(TrainerService)
