"""Role-based access control. An admin may call any method; an unlisted one is admin-only."""

from maproom.common.errors import PermissionDeniedError
from maproom.common.labels import get_enum_label, get_role_name
from maproom.gateway.assignments import find_assigned_side
from maproom.v1 import gateway_pb2 as api

_OPERATOR = api.ROLE_OPERATOR
_INSTRUCTOR = api.ROLE_INSTRUCTOR
_COMMANDER = api.ROLE_COMMANDER
_OBSERVER = api.ROLE_OBSERVER
_SIMULATOR = api.ROLE_SIMULATOR
_STAFF = (_OPERATOR, _INSTRUCTOR, _OBSERVER)

_METHODS_BY_ROLES = {
    (*_STAFF, _COMMANDER, _SIMULATOR): (
        "GetStatus GetCaller ServerReflectionInfo CreateSignInCode RevokeSignInCodes"
    ),
    (*_STAFF, _COMMANDER): (
        "GetTurn GetTurnVersion GetBoard GetOdds GetObservation DecodeActions ListActions "
        "ListOverlays GetOverlay GetLastTurns "
        "GetReview ReadReplay ReadRecord VerifyExercise"
    ),
    # Decision admits an operator or an instructor only in a branch that they started.
    (_OPERATOR, _INSTRUCTOR, _COMMANDER): (
        "EditPlan EnterPlan SaveDraft SaveGroup SubmitVerdict BranchExercise"
    ),
    (_COMMANDER,): "OpenAttempt SubmitAnswer",
    _STAFF: (
        "ListScenarios PreviewScenario ListExercises GetPreparation ListPreparations "
        "ListModels ListSwaps GetJob ListJobs ListAlgorithms GetUsage GetMetrics "
        "ListClasses GetClass GetDebrief"
    ),
    (_INSTRUCTOR,): (
        "Instruct AddUser StartClass InstructClass FinishClass ListInstructions "
        "ListStudents AssignExercise UnassignExercise ReissueTokens RevokeUser "
        "CreateDrill CloseDrill RegradeDrill DeleteDrill"
    ),
    (_INSTRUCTOR, _COMMANDER): "ListAssignments ListDrills GetDrillResults",
    (_OPERATOR, _INSTRUCTOR): (
        "AddScenario StartExercise ListParameters Evaluate EnlistMember "
        "FindReplacedScenario GetSchema ListTemplates OpenDraft WriteDraft ValidateDraft "
        "CheckDraft GenerateMap ImportMap ComputeLineOfSight Prepare"
    ),
    (_OPERATOR,): (
        "Replay AddModel CompareModel ActivateModel DeactivateModel RollBack "
        "StartShadow StopShadow StartJob StopJob ResumeJob Drive"
    ),
    (_OPERATOR, _SIMULATOR): (
        "Advise Encode Assess Consult Infer FindOptions Forecast FindBetter "
        "ServerReady ModelReady ServerMetadata ModelMetadata ModelInfer"
    ),
    (_SIMULATOR,): "Attach Offer",
}
# A commander who calls one of these is assigned to the `exercise` in its response.
ASSIGNING_METHODS = frozenset({"BranchExercise", "OpenAttempt"})
_ROLES_BY_METHOD = {
    method: roles for roles, methods in _METHODS_BY_ROLES.items() for method in methods.split()
}


def require_role(user: api.User, method: str) -> None:
    """Raise `PermissionDeniedError` unless the role of `user` may call `method`."""
    allowed_roles = (api.ROLE_ADMIN, *_ROLES_BY_METHOD.get(method, ()))
    if user.role not in allowed_roles:
        role_names = " or ".join(get_enum_label(api.Role, role) for role in allowed_roles)
        raise PermissionDeniedError(
            f"{method} needs the role {role_names}, and {user.name} is {get_role_name(user)}"
        )


def require_assigned_side(user: api.User, exercise: str) -> str:
    """Return the side of the commander `user` in `exercise`, or raise `PermissionDeniedError`."""
    if side := find_assigned_side(user, exercise):
        return side
    raise PermissionDeniedError(f"{user.name} is not assigned to the exercise {exercise[:80]!r}")
