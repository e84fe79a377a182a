"""The child process that prepares one matchup. It prints a line of JSON for each update."""

import json
import math
import os
import sys
from pathlib import Path

from maproom.arena.preparation.execution import run_preparation
from maproom.arena.preparation.matchup import Matchup
from maproom.arena.preparation.worker_input import WorkerInput
from maproom.common.errors import ServiceError
from maproom.games.loading import create_game_from_document
from maproom.runtime.resource_limits import limit_resources

INPUT_FILE = "input.json"
SCENARIO_FILE = "scenario.json"
_CPU_LIMIT_S = 3_600  # at effort 1; only a huge scenario or a very slow model comes near it
_MEMORY_LIMIT_BYTES = 4 * 2**30


def compute_cpu_limit_s(matchup: Matchup) -> int:
    return math.ceil(_CPU_LIMIT_S * max(matchup.effort, 1))


def _print_update(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _run_worker(directory: Path) -> None:
    job = WorkerInput.model_validate_json((directory / INPUT_FILE).read_bytes())
    cpu_limit_s = compute_cpu_limit_s(job.matchup)
    limit_resources(_MEMORY_LIMIT_BYTES, cpu_limit_s)
    try:
        result = run_preparation(
            create_game_from_document((directory / SCENARIO_FILE).read_bytes()),
            job.matchup,
            job.candidate_hashes,
            job.model_files,
            job.previous,
            lambda fraction: _print_update(progress=float(fraction)),
        )
    except ServiceError as error:
        _print_update(error=str(error))
    except MemoryError:
        _print_update(error=f"it needs over {_MEMORY_LIMIT_BYTES // 2**30} GB of memory")
    else:
        _print_update(result_json=result.model_dump_json())


if __name__ == "__main__":
    _run_worker(Path(sys.argv[1]))
    os._exit(0)
