"""The `Client` methods for users and their tokens."""

from types import EllipsisType

from maproom.client.connection import Connection, ensure_idempotency_key
from maproom.common.labels import ROLE_NAMES
from maproom.v1 import gateway_pb2 as gateway
from maproom.v1.gateway_pb2_grpc import GatewayServiceStub

Limit = int | EllipsisType | None


class UsersMixin:
    """The methods of `Client` that manage users, quotas and sign-in codes."""

    _connection: Connection
    _gateway: GatewayServiceStub

    def whoami(self) -> gateway.User:
        """Return the user that this client's token belongs to."""
        return self._connection.call(self._gateway.GetCaller, gateway.GetCallerRequest()).user

    def add_user(
        self, name: str, role: str, exercise: str = "", side: str = "", idempotency_key: str = ""
    ) -> gateway.AddUserResponse:
        """Create a user, and return it with its token. The server stores only the token's hash.

        `role` is admin, operator, instructor, commander, observer or simulator. `exercise` and
        `side` apply only to a commander.
        """
        role_number = ROLE_NAMES.index(role.lower()) + 1 if role.lower() in ROLE_NAMES else 0
        user = gateway.User(
            name=name, role=gateway.Role.ValueType(role_number), exercise=exercise, side=side
        )
        request = gateway.AddUserRequest(
            user=user, idempotency_key=ensure_idempotency_key(idempotency_key)
        )
        return self._connection.call(self._gateway.AddUser, request)

    def create_sign_in_code(self) -> gateway.CreateSignInCodeResponse:
        """Return a short-lived `code` that replaces this client's token in a console link."""
        return self._connection.call(
            self._gateway.CreateSignInCode, gateway.CreateSignInCodeRequest()
        )

    def redeem_sign_in_code(self, code: str) -> str:
        """Exchange a sign-in code for its token. The client needs no token for this call."""
        request = gateway.RedeemSignInCodeRequest(code=code)
        return self._connection.call(self._gateway.RedeemSignInCode, request).token

    def revoke_sign_in_codes(self) -> None:
        """Invalidate every sign-in code that was created with this client's token."""
        self._connection.call(self._gateway.RevokeSignInCodes, gateway.RevokeSignInCodesRequest())

    def revoke_user(self, name: str) -> gateway.User:
        """Permanently revoke a user's token, end their open streams, and return the user.

        An instructor may revoke only commanders.
        """
        return self._connection.call(
            self._gateway.RevokeUser, gateway.RevokeUserRequest(name=name)
        ).user

    def set_quota(self, name: str, cores: Limit = ..., jobs: Limit = ...) -> gateway.User:
        """Limit the cores and the number of a user's running jobs, and return the user.

        None removes a limit. An omitted limit is unchanged.
        """
        request = gateway.SetQuotaRequest(name=name)
        for field, limit in {"cores": cores, "jobs": jobs}.items():
            if limit is ...:
                request.keep.append(field)
            elif limit is not None:
                setattr(request.quota, field, limit)
        return self._connection.call(self._gateway.SetQuota, request).user

    def users(self) -> list[gateway.User]:
        """Return every user, including revoked ones."""
        return list(
            self._connection.call(self._gateway.ListUsers, gateway.ListUsersRequest()).users
        )
