"""The `Client` methods for training jobs and leagues."""

from collections.abc import Mapping

from maproom.client.connection import LONG_CALL_TIMEOUT_S, Connection, ensure_idempotency_key
from maproom.v1 import trainer_pb2 as api
from maproom.v1.league_pb2 import League
from maproom.v1.trainer_pb2_grpc import TrainerServiceStub


class JobsMixin:
    """The methods of `Client` that call the trainer service."""

    _connection: Connection
    _trainer: TrainerServiceStub

    def start_job(
        self,
        scenario: str,
        model_name: str,
        algorithm: str = "ppo",
        minutes: float = 0,
        steps: int = 0,
        seed: int = 0,
        network: str = "",
        settings: Mapping[str, object] | None = None,
        league: League | None = None,
        workers: int = 1,
        idempotency_key: str = "",
        initial_model: str = "",
        device: str = "",
    ) -> api.Job:
        """Start a training job and return it. Its finished model is stored, but not activated.

        Args:
            scenario: A scenario's name or hash.
            model_name: The name to store the model under.
            algorithm: A name from `algorithms`.
            minutes: The time budget, or 0 for none. Without any budget the job runs for 5 minutes.
            steps: The budget in environment steps, or 0 for none.
            seed: The random seed.
            network: A name from `algorithms`. Defaults to the algorithm's.
            settings: Overrides of the algorithm's settings, by name.
            league: If set, the job trains this league, whose agents share the budget.
            workers: The number of league agents that train at a time.
            idempotency_key: Makes a repeated call return the same job.
            initial_model: A stored model to fine-tune, which `maproom train` or a job wrote.
            device: `cpu`, `cuda` or `cuda:INDEX` on the trainer's machine. Defaults to `auto`,
                which uses a GPU for the large networks.
        """
        request = api.StartJobRequest(
            scenario=scenario,
            model_name=model_name,
            algorithm=algorithm,
            minutes=minutes,
            steps=steps,
            network=network,
            settings={name: str(value) for name, value in (settings or {}).items()},
            seed=seed,
            league=league,
            workers=workers,
            initial_model=initial_model,
            device=device,
            idempotency_key=ensure_idempotency_key(idempotency_key),
        )
        return self._connection.call(self._trainer.StartJob, request).job

    def job(self, job_id: str) -> api.Job:
        """Return a job's state, progress and learning curve, and its league's standings."""
        return self._connection.call(self._trainer.GetJob, api.GetJobRequest(id=job_id)).job

    def jobs(self) -> list[api.Job]:
        """Return the jobs, newest first."""
        return list(self._connection.call(self._trainer.ListJobs, api.ListJobsRequest()).jobs)

    def stop_job(self, job_id: str) -> api.Job:
        """Stop a running job and return it. `resume_job` continues it."""
        return self._connection.call(self._trainer.StopJob, api.StopJobRequest(id=job_id)).job

    def resume_job(self, job_id: str) -> api.Job:
        """Continue a stopped or failed job from its checkpoint, and return it."""
        return self._connection.call(self._trainer.ResumeJob, api.ResumeJobRequest(id=job_id)).job

    def algorithms(self) -> api.ListAlgorithmsResponse:
        """Return the names of the trainer's algorithms and networks."""
        return self._connection.call(self._trainer.ListAlgorithms, api.ListAlgorithmsRequest())

    def enlist(self, job_id: str, member: str, idempotency_key: str = "") -> str:
        """Store a member of a job's league as a model, and return its `opponent` name for `start`.

        A repeat returns the same name, with or without `idempotency_key`.
        """
        request = api.EnlistMemberRequest(id=job_id, member=member)
        return self._connection.call(
            self._trainer.EnlistMember, request, LONG_CALL_TIMEOUT_S
        ).opponent

    def usage(self) -> api.GetUsageResponse:
        """Return the caller's running jobs and core usage. An admin also gets other users'."""
        return self._connection.call(self._trainer.GetUsage, api.GetUsageRequest())
