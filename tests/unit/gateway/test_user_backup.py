"""What a restore does to tokens."""

import asyncio

import pytest

from maproom.common.errors import UnauthenticatedError
from maproom.gateway.assignments import add_assignment, remove_assignment
from maproom.gateway.backup import UserBackupHandler
from maproom.gateway.users import RequestOrigin, UserRepository
from maproom.runtime.settings import Settings
from maproom.runtime.storage.database import Database
from maproom.v1.gateway_pb2 import ROLE_COMMANDER, ROLE_OBSERVER, Quota, User
from maproom.v1.store_pb2 import ImportItemRequest

ORIGIN = RequestOrigin("owner", "the owner's token", None)


@pytest.fixture
def create_users(tmp_path_factory):
    def create_repository():
        directory = tmp_path_factory.mktemp("gateway")
        database = Database(Settings(data=directory, sockets=directory, database=""), "gateway")
        return UserRepository(database, "the owner's token")

    return create_repository


def add_user(users, name):
    return users.add_users([User(name=name, role=ROLE_OBSERVER)], ORIGIN)[0].token


def export_users(users):
    return UserBackupHandler(users).export_item("all")


def import_users(users, parts, restore_tokens=False):
    request = ImportItemRequest(parts=parts, restore_tokens=restore_tokens)
    return asyncio.run(UserBackupHandler(users).import_item(request, "owner"))


def is_accepted(users, token):
    try:
        return bool(users.authenticate(token))
    except UnauthenticatedError:
        return False


def test_tokens_work_only_once_the_admin_asks(create_users):
    source = create_users()
    token = add_user(source, "ana")
    source.set_quota("ana", Quota(cores=2), [])
    target = create_users()
    assert "tokens of ana do not work" in import_users(target, export_users(source)).left[0]
    assert not is_accepted(target, token)
    assert not import_users(target, export_users(source)).changed
    assert import_users(target, export_users(source), restore_tokens=True).notes == [
        "The tokens of ana work again."
    ]
    assert target.authenticate(token) == source.authenticate(token)


def test_a_withheld_token_survives_another_backup(create_users):
    first, second, third = (create_users() for _ in range(3))
    token = add_user(first, "ana")
    import_users(second, export_users(first))
    import_users(third, export_users(second), restore_tokens=True)
    assert is_accepted(third, token)


@pytest.mark.parametrize("order", [1, -1])
def test_a_revocation_in_either_of_two_backups_is_final(create_users, order):
    source = create_users()
    token = add_user(source, "ana")
    earlier = export_users(source)
    source.revoke_user("ana")
    target = create_users()
    for parts in [earlier, export_users(source)][::order]:
        import_users(target, parts, restore_tokens=True)
    assert not is_accepted(target, token)


@pytest.mark.parametrize("is_new_token_revoked", [False, True])
def test_a_withheld_token_stays_invalid_after_a_name_reuse(create_users, is_new_token_revoked):
    source = create_users()
    old_token = add_user(source, "ana")
    target = create_users()
    import_users(target, export_users(source))
    new_token = add_user(target, "Ana")
    if is_new_token_revoked:
        target.revoke_user("Ana")
    import_users(target, export_users(source), restore_tokens=True)
    assert not is_accepted(target, old_token)
    assert is_accepted(target, new_token) != is_new_token_revoked


def add_student(users, name, exercise):
    student = User(name=name, role=ROLE_COMMANDER, exercise=exercise, side="blue")
    return users.add_users([student], ORIGIN)[0].token


def list_assigned_ids(users, token):
    return [assignment.exercise for assignment in users.authenticate(token).assignments]


def test_a_commander_in_a_backup_without_assignments_keeps_the_exercise(create_users):
    source = create_users()
    token = add_student(source, "ana", "first")
    parts = export_users(source)
    parts[0].user.user.ClearField("assignments")
    import_users(target := create_users(), parts, restore_tokens=True)
    assert list_assigned_ids(target, token) == ["first"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_assignments_of_two_backups_are_merged(create_users, order):
    source = create_users()
    token = add_student(source, "ana", "first")
    earlier = export_users(source)
    token_hash, student = source.copy_active_user("ana")
    add_assignment(student, "second", "red")
    source.save_user(token_hash, student)
    target = create_users()
    for parts in [earlier, export_users(source)][::order]:
        import_users(target, parts, restore_tokens=True)
    assert list_assigned_ids(target, token) == ["first", "second"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_reissued_token_wins_in_either_of_two_backups(create_users, order):
    source = create_users()
    old_token = add_student(source, "ana", "first")
    earlier = export_users(source)
    (reissued,) = source.reissue_tokens(list(source.by_token_hash), ORIGIN)
    target = create_users()
    for parts in [earlier, export_users(source)][::order]:
        import_users(target, parts, restore_tokens=True)
    assert not is_accepted(target, old_token)
    assert list_assigned_ids(target, reissued.token) == ["first"]


def test_a_restore_does_not_undo_the_removal_of_an_assignment(create_users):
    users = create_users()
    token = add_student(users, "ana", "first")
    token_hash, student = users.copy_active_user("ana")
    add_assignment(student, "second", "red")
    users.save_user(token_hash, student)
    earlier = export_users(users)
    remove_assignment(student, "first")
    users.save_user(token_hash, student)
    assert not import_users(users, earlier).changed
    assert list_assigned_ids(users, token) == ["second"]
