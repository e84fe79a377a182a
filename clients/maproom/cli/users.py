"""`maproom users`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from maproom.cli.join_links import ConsoleUrl, LinksFile, print_members, require_new_links_file
from maproom.cli.options import AsJson, ExerciseId
from maproom.cli.output import (
    format_table,
    print_result,
    print_status,
)
from maproom.common.errors import InvalidArgumentError

if TYPE_CHECKING:
    from maproom.v1.gateway_pb2 import User

app = typer.Typer(
    help="Add and revoke users, assign students' exercises, and set quotas.", no_args_is_help=True
)
MAX_LIMIT = 10**6
UserName = Annotated[str, typer.Argument(help="The user's name.")]
CoreLimit = Annotated[
    str | None,
    typer.Option(
        metavar="N|none", help="The maximum cores in use at once. `none` removes the limit."
    ),
]
JobLimit = Annotated[
    str | None,
    typer.Option(
        metavar="N|none", help="The maximum jobs running at once. `none` removes the limit."
    ),
]


@app.command("add")
def add_user(
    name: UserName,
    role: Annotated[
        str,
        typer.Option(
            help="The role: admin, operator, instructor, commander, observer or simulator."
        ),
    ],
    exercise: Annotated[str, typer.Option(help="For a commander, the id of their exercise.")] = "",
    side: Annotated[str, typer.Option(help="For a commander, their side in that exercise.")] = "",
    as_json: AsJson = False,
) -> None:
    """Add a user and print their token."""
    from maproom.client import connect

    with connect() as client:
        added = client.add_user(name, role, exercise, side)
    print_status(f"This is the token of {name}. It is not stored, and cannot be shown again.")
    print_result(as_json, _user_to_dict(added.user) | {"token": added.token}, added.token)


@app.command("revoke")
def revoke_user(name: UserName, as_json: AsJson = False) -> None:
    """Revoke a user's token immediately, and end their open streams."""
    from maproom.client import connect

    with connect() as client:
        user = client.revoke_user(name)
    print_result(as_json, _user_to_dict(user), f"The token of {user.name} no longer works.")


@app.command("reissue")
def reissue_tokens(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="The students' names.")],
    links_file: LinksFile = None,
    console_url: ConsoleUrl = "",
    as_json: AsJson = False,
) -> None:
    """Replace students' tokens and join links. They keep their exercises."""
    from maproom.client import connect

    require_new_links_file(links_file)
    with connect() as client:
        print_members(client, client.reissue_tokens(names), console_url, links_file, as_json)


@app.command("assign")
def assign_exercise(
    name: UserName,
    exercise: ExerciseId,
    side: Annotated[str, typer.Option(help="The side, if people command both.")] = "",
    as_json: AsJson = False,
) -> None:
    """Let a student command one more exercise, such as a branch."""
    from maproom.client import connect

    with connect() as client:
        user = client.assign_exercise(name, exercise, side)
    print_result(as_json, _user_to_dict(user), f"{user.name} commands {user.side} in {exercise}.")


@app.command("unassign")
def unassign_exercise(name: UserName, exercise: ExerciseId, as_json: AsJson = False) -> None:
    """Take an exercise from a student. The exercise itself is kept."""
    from maproom.client import connect

    with connect() as client:
        user = client.unassign_exercise(name, exercise)
    print_result(as_json, _user_to_dict(user), f"{user.name} no longer commands in {exercise}.")


@app.command("exercises")
def list_assignments(
    name: Annotated[str, typer.Argument(help="A student's name. Defaults to the caller.")] = "",
    as_json: AsJson = False,
) -> None:
    """List a student's exercises, the latest first."""
    from maproom.client import connect
    from maproom.client.formatting import format_exercise_title, format_result, message_to_dict

    with connect() as client:
        assigned = client.list_assignments(name)
    rows = [
        (summary.id, format_result(summary.result), summary.turn, format_exercise_title(summary))
        for summary in (item.summary for item in assigned)
    ]
    text = format_table(("exercise", "result", "turn", ""), rows)
    print_result(as_json, {"exercises": list(map(message_to_dict, assigned))}, text)


@app.command("quota")
def set_quota(
    name: UserName, cores: CoreLimit = None, jobs: JobLimit = None, as_json: AsJson = False
) -> None:
    """Limit a user's running jobs. An omitted limit is unchanged."""
    from maproom.client import connect
    from maproom.client.formatting import format_quota

    options = {"cores": cores, "jobs": jobs}
    limits = {key: _parse_limit(key, text) for key, text in options.items() if text is not None}
    if not limits:
        raise InvalidArgumentError(
            "give --cores or --jobs: a number, or `none` to remove that limit"
        )
    with connect() as client:
        user = client.set_quota(name, **limits)
    print_result(
        as_json, _user_to_dict(user), f"{user.name} has {format_quota(user.quota) or 'no quota'}."
    )


@app.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List every user, including revoked ones."""
    from maproom.client import connect
    from maproom.client.formatting import format_quota
    from maproom.common.labels import get_role_name

    with connect() as client:
        users = client.users()
    rows = [
        (
            user.name,
            get_role_name(user),
            user.exercise,
            user.side,
            "revoked" if user.revoked_at_s else format_quota(user.quota),
        )
        for user in users
    ]
    text = format_table(("name", "role", "exercise", "side", ""), rows)
    print_result(as_json, {"users": list(map(_user_to_dict, users))}, text)


def _parse_limit(option: str, text: str) -> int | None:
    if text.lower() == "none":
        return None
    if not (text.isdecimal() and int(text) <= MAX_LIMIT):
        raise InvalidArgumentError(
            f"--{option}: {text[:80]!r} is not `none` or a number from 0 to {MAX_LIMIT:,}"
        )
    return int(text)


def _user_to_dict(user: "User") -> dict[str, Any]:
    from maproom.common.labels import get_role_name

    fields = {name: getattr(user, name) for name in ("name", "exercise", "side", "added_by")}
    fields["quota"] = {field.name: limit for field, limit in user.quota.ListFields()}
    return fields | {"role": get_role_name(user), "revoked": bool(user.revoked_at_s)}
