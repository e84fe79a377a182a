"""Creates users and classes, and manages students' accounts. Other roles' are an admin's alone."""

import asyncio
import copy
from collections.abc import Sequence

import grpc
import structlog

from maproom.common.errors import (
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
)
from maproom.common.idempotency import KeyedRequest, compute_fingerprint
from maproom.common.labels import get_role_name
from maproom.common.limits import MAX_CLASS_SIZE
from maproom.common.names import get_name_key, is_email
from maproom.gateway.assignments import (
    add_assignment,
    remove_assignment,
    require_assignment_capacity,
)
from maproom.gateway.auth import current_user, get_token
from maproom.gateway.exercise_client import ExerciseClient
from maproom.gateway.users import RequestOrigin, UserRepository, require_distinct_names
from maproom.runtime.rpc import OWNER_NAME, Context
from maproom.v1 import accounts_pb2 as api
from maproom.v1.accounts_pb2_grpc import AccountServiceServicer
from maproom.v1.gateway_pb2 import (
    ROLE_ADMIN,
    ROLE_COMMANDER,
    AddUserRequest,
    AddUserResponse,
    Assignment,
    StartClassRequest,
    User,
)

_log = structlog.get_logger()


class AccountServicer(AccountServiceServicer):
    def __init__(self, users: UserRepository, decision_channel: grpc.aio.Channel) -> None:
        self._users = users
        self._exercises = ExerciseClient(decision_channel)
        self._names_lock = asyncio.Lock()  # held from validating names until they are stored

    async def add_user(self, request: AddUserRequest, context: Context) -> AddUserResponse:
        """Implement GatewayService.AddUser."""
        user = request.user
        if request.only_check:
            self._users.validate_new_names([user.name])
            return AddUserResponse()
        origin = _get_origin(request, context)
        if user.role == ROLE_COMMANDER:
            user.side = await self._exercises.resolve_side(user.exercise, user.side, context)
        elif current_user.get().role != ROLE_ADMIN:
            raise PermissionDeniedError("an instructor may add only commanders")
        elif user.exercise or user.side:
            raise InvalidArgumentError("exercise, side: only a commander has them")
        _validate_email(user.name, user.email)
        async with self._names_lock:
            replayed = self._users.replay_request([user.name], origin)
            return (replayed or self._add_users([user], origin))[0]

    def revoke_user(self, name: str) -> User:
        """Implement GatewayService.RevokeUser. It does not wait for a class that is starting."""
        if current_user.get().role != ROLE_ADMIN:
            self._require_students([name])
        return self._users.revoke_user(name)

    async def start_class(
        self, request: StartClassRequest, context: Context
    ) -> list[AddUserResponse]:
        """Users are written last, so that a retry after a crash finds the exercises."""
        names = request.commanders
        if not (request.name and names):
            raise InvalidArgumentError("a class needs a name and at least one commander")
        _require_class_size(names)
        origin = _get_origin(request, context)
        async with self._names_lock:
            members = self._users.replay_request(names, origin, request.reuse_accounts)
            tokens = {member.user.name: member.token for member in members}
            if not members:
                tokens = await self._enroll_students(request, origin, context)
            class_ids = await self._exercises.list_class_ids(request.name, context)
            accounts = self._users.get_accounts()
        replayed_users = {member.user.name: member.user for member in members if member.token}
        return [
            AddUserResponse(
                user=_select_class(
                    replayed_users.get(name) or accounts[get_name_key(name)][1], class_ids
                ),
                token=tokens.get(name, ""),
            )
            for name in names
        ]

    async def ListStudents(
        self, request: api.ListStudentsRequest, context: Context
    ) -> api.ListStudentsResponse:
        students = [user for _, (_, user) in sorted(self._get_students().items())]
        if request.class_name:
            class_ids = await self._exercises.list_class_ids(request.class_name, context)
            if not class_ids:
                raise NotFoundError(f"there is no class {request.class_name[:80]!r}")
            students = [
                _select_class(student, class_ids)
                for student in students
                if _find_class_assignment(student, class_ids)
            ]
        return api.ListStudentsResponse(students=students)

    async def AssignExercise(
        self, request: api.AssignExerciseRequest, context: Context
    ) -> api.AssignExerciseResponse:
        side = await self._exercises.resolve_side(request.exercise, request.side, context)
        async with self._names_lock:
            ((token_hash, student),) = self._require_students([request.name])
            student = _assign_exercise(student, request.exercise, side)
            self._users.save_user(token_hash, student)
        return api.AssignExerciseResponse(user=student)

    async def UnassignExercise(
        self, request: api.UnassignExerciseRequest, context: Context
    ) -> api.UnassignExerciseResponse:
        ((token_hash, student),) = self._require_students([request.name])
        student = copy.deepcopy(student)
        remove_assignment(student, request.exercise)
        self._users.save_user(token_hash, student)
        return api.UnassignExerciseResponse(user=student)

    async def ListAssignments(
        self, request: api.ListAssignmentsRequest, context: Context
    ) -> api.ListAssignmentsResponse:
        user = current_user.get()
        if request.name and get_name_key(request.name) != get_name_key(user.name):
            if user.role == ROLE_COMMANDER:
                raise PermissionDeniedError(f"{user.name} may list only their own exercises")
            ((_, user),) = self._require_students([request.name])
        exercises = await self._exercises.list_assigned_exercises(user.assignments[::-1], context)
        return api.ListAssignmentsResponse(exercises=exercises)

    async def ReissueTokens(
        self, request: api.ReissueTokensRequest, context: Context
    ) -> api.ReissueTokensResponse:
        if not request.names:
            raise InvalidArgumentError("names: give at least one")
        _require_class_size(request.names)
        require_distinct_names(request.names)
        origin = _get_origin(request, context)
        async with self._names_lock:
            students = self._require_students(request.names)
            members = self._users.replay_request([user.name for _, user in students], origin)
            if not members:
                token_hashes = [token_hash for token_hash, _ in students]
                members = self._users.reissue_tokens(token_hashes, origin)
        return api.ReissueTokensResponse(members=members)

    async def _enroll_students(
        self, request: StartClassRequest, origin: RequestOrigin, context: Context
    ) -> dict[str, str]:
        """Give each commander an account and an exercise. Return the new tokens, by name."""
        require_distinct_names(request.commanders)
        class_ids = await self._exercises.list_class_ids(request.name, context)
        reused = self._find_reused_accounts(request)
        self._users.validate_new_names([name for name in request.commanders if name not in reused])
        joining_names = {}  # as an account spells it, by the name in the request
        for name in request.commanders:
            student = reused[name][1] if name in reused else User(name=name)
            if not _find_class_assignment(student, class_ids):
                require_assignment_capacity(student)
                joining_names[name] = student.name
        started = await self._exercises.start_class(request, list(joining_names.values()), context)
        new_users = []
        changed_users = {}
        for name, exercise in zip(joining_names, started, strict=True):
            email = request.emails.get(name, "")
            if name in reused:
                token_hash, _ = reused[name]
                student = self._users.by_token_hash[token_hash]  # it may have changed meanwhile
                changed_users[token_hash] = _assign_exercise(student, exercise.id, exercise.side)
                changed_users[token_hash].email = student.email or email
            else:
                student = User(name=name, role=ROLE_COMMANDER, email=email)
                new_users.append(_assign_exercise(student, exercise.id, exercise.side))
        added = self._add_users(new_users, origin, changed_users)
        return {member.user.name: member.token for member in added}

    def _find_reused_accounts(self, request: StartClassRequest) -> dict[str, tuple[str, User]]:
        """Return the token hash and the user of each name in `request` that means an account."""
        students = self._get_students()
        reused = {}
        for name in request.commanders:
            _validate_email(name, email := request.emails.get(name, ""))
            if (account := students.get(get_name_key(name))) is None:
                continue
            student = account[1]
            if request.reuse_accounts:
                if email and student.email and email.casefold() != student.email.casefold():
                    raise FailedPreconditionError(
                        f"the account {student.name!r} has the address {student.email}, not "
                        f"{email}; for a namesake add an initial, or else leave the address out"
                    )
                reused[name] = account
            elif not student.revoked_at_s:
                raise FailedPreconditionError(
                    f"the name {name!r} is taken; choose another, or if it is the same student, "
                    "choose to reuse accounts"
                )
        return reused

    def _get_students(self) -> dict[str, tuple[str, User]]:
        accounts = self._users.get_accounts()
        return {key: item for key, item in accounts.items() if item[1].role == ROLE_COMMANDER}

    def _require_students(self, names: Sequence[str]) -> list[tuple[str, User]]:
        """Return each name's token hash and user, or raise unless all are commanders."""
        accounts = self._users.get_accounts() | {OWNER_NAME: ("", User(role=ROLE_ADMIN))}
        for name in names:
            if get_name_key(name) not in accounts:
                raise NotFoundError(f"there is no student {name[:80]!r}")
            if accounts[get_name_key(name)][1].role != ROLE_COMMANDER:
                raise PermissionDeniedError(
                    f"{name} is not a commander; only an admin can add or revoke other roles"
                )
        return [accounts[get_name_key(name)] for name in names]

    def _add_users(
        self, users: list[User], origin: RequestOrigin, changed_users: dict[str, User] | None = None
    ) -> list[AddUserResponse]:
        added = self._users.add_users(users, origin, changed_users)
        for user in users:
            _log.info("user added", name=user.name, role=get_role_name(user), user=origin.user_name)
        return added


def _get_origin(request: KeyedRequest, context: Context) -> RequestOrigin:
    user_name = current_user.get().name
    token = get_token(context.invocation_metadata())
    return RequestOrigin(user_name, token, compute_fingerprint(request, user_name))


def _require_class_size(names: Sequence[str]) -> None:
    if len(names) > MAX_CLASS_SIZE:
        raise FailedPreconditionError(f"{len(names):,} names pass the limit of {MAX_CLASS_SIZE}")


def _validate_email(name: str, email: str) -> None:
    if email and not is_email(email):
        raise InvalidArgumentError(f"email of {name[:80]!r}: {email[:80]!r} is not an address")


def _assign_exercise(student: User, exercise: str, side: str) -> User:
    """Return a copy of `student` whose latest assignment is this one."""
    assigned = copy.deepcopy(student)
    add_assignment(assigned, exercise, side)
    assigned.exercise = exercise
    assigned.side = side
    return assigned


def _find_class_assignment(student: User, class_ids: set[str]) -> Assignment | None:
    return next((item for item in student.assignments if item.exercise in class_ids), None)


def _select_class(student: User, class_ids: set[str]) -> User:
    """Return a copy of `student` whose `exercise` and `side` are those in the class."""
    assignment = _find_class_assignment(student, class_ids)
    return (
        _assign_exercise(student, assignment.exercise, assignment.side) if assignment else student
    )
