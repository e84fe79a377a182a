"""The gateway service: status, users, sign-in codes, and a proxy for every other service."""

import asyncio
from importlib import import_module

import grpc
import structlog

from maproom.common.errors import InvalidArgumentError
from maproom.common.transport import join_host_port
from maproom.gateway.accounts import AccountServicer
from maproom.gateway.audit.servicer import AuditServicer
from maproom.gateway.audit.store import AuditStore
from maproom.gateway.audit.trail import AuditTrail
from maproom.gateway.auth import AuthInterceptor, current_user, get_token
from maproom.gateway.health import ForwardedHealthServicer, create_liveness_handler
from maproom.gateway.metrics import AggregatingMonitor
from maproom.gateway.proxy import create_proxy_handler
from maproom.gateway.sign_in import CODE_LIFETIME_S, SignInCodes
from maproom.gateway.status import StatusChecker
from maproom.gateway.store_router import StoreRouter
from maproom.gateway.users import UserRepository
from maproom.runtime import keys
from maproom.runtime.replicas import combine_channels
from maproom.runtime.rpc import Context, create_channel
from maproom.runtime.service import Service, bind_port, run_service
from maproom.runtime.storage.database import Database
from maproom.v1 import gateway_pb2 as api
from maproom.v1 import gateway_pb2_grpc as rpc
from maproom.v1.accounts_pb2_grpc import add_AccountServiceServicer_to_server
from maproom.v1.audit_pb2_grpc import add_AuditServiceServicer_to_server
from maproom.v1.store_pb2_grpc import add_StoreServiceServicer_to_server

# The first service of each .proto file is public, and is forwarded to the process that owns it.
_OWNER_BY_PROTO = {
    "v1.simulation": "simulation",
    "v1.lockstep": "simulation",
    "v1.encoder": "encoder",
    "v1.threat": "threat",
    "v1.expert": "expert",
    "v1.inference": "inference",
    "oip.oip": "inference",
    "v1.forecast": "forecast",
    "v1.authoring": "forecast",
    "v1.decision": "decision",
    "v1.overlay": "decision",
    "v1.course": "decision",
    "v1.review": "decision",
    "v1.drill": "decision",
    "v1.debrief": "decision",
    "v1.preparation": "decision",
    "v1.external": "decision",
    "v1.trainer": "trainer",
}
_MIN_TOKEN_LENGTH = 20
_log = structlog.get_logger()


class GatewayService(Service, rpc.GatewayServiceServicer):
    name = "gateway"

    def warm_up(self) -> None:
        settings = self.settings
        owner_token = keys.read_secret(settings.owner_token_file).decode()
        if len(owner_token) < _MIN_TOKEN_LENGTH:
            raise InvalidArgumentError(
                f"{settings.owner_token_file} must hold the owner's token, "
                f"of {_MIN_TOKEN_LENGTH} or more letters"
            )
        database = Database(settings, self.name)
        self._users = UserRepository(database, owner_token)
        self._audit_trail = AuditTrail(AuditStore(database))
        self._auth_interceptor = AuthInterceptor(self._users, self._audit_trail)
        self._sign_in_codes = SignInCodes()
        self._channels = {name: create_channel(settings, name) for name in settings.instances}
        self._monitor = AggregatingMonitor(self._channels)
        self._status_checker = StatusChecker(settings, self._channels)
        self._instances_by_service: dict[str, list[str]] = {}
        self._http_tasks: list[asyncio.Task[None]] = []
        self._accounts = AccountServicer(self._users, self._channels["decision"])

    def on_heartbeat(self) -> None:
        self._audit_trail.write_queued_events()

    async def stop(self) -> None:
        await self._audit_trail.flush_events()

    def get_interceptors(self) -> list[grpc.aio.ServerInterceptor]:
        return [self._auth_interceptor]

    def get_monitor(self) -> AggregatingMonitor:
        return self._monitor

    def create_health_servicer(self) -> ForwardedHealthServicer:
        return ForwardedHealthServicer(self._status_checker, self._instances_by_service)

    def register_handlers(self, server: grpc.aio.Server) -> list[str]:
        settings = self.settings
        rpc.add_GatewayServiceServicer_to_server(self, server)
        add_AccountServiceServicer_to_server(self._accounts, server)
        add_AuditServiceServicer_to_server(AuditServicer(self._audit_trail), server)
        store_router = StoreRouter(self._users, self._audit_trail.store, self._channels)
        add_StoreServiceServicer_to_server(store_router, server)
        own_names = ("Gateway", "Account", "Audit", "Store")
        service_names = [f"maproom.v1.{name}Service" for name in own_names]
        server.add_generic_rpc_handlers([create_liveness_handler()])
        for proto, owner in _OWNER_BY_PROTO.items():
            descriptor, *_ = import_module(
                f"maproom.{proto}_pb2"
            ).DESCRIPTOR.services_by_name.values()
            instances = settings.list_instances(owner)
            self._instances_by_service[descriptor.full_name] = instances
            channel = combine_channels([self._channels[instance] for instance in instances])
            handler = create_proxy_handler(owner, descriptor, channel, self._users)
            server.add_generic_rpc_handlers([handler])
            service_names.append(descriptor.full_name)
        credentials = keys.load_public_server_credentials(settings) if settings.keys else None
        bind_port(server, join_host_port(settings.host, settings.port), credentials)
        if settings.metrics_port or settings.rest_port:
            self._start_http_servers()
        return service_names

    def _start_http_servers(self) -> None:
        # Most stacks serve no HTTP, and are spared these imports.
        from maproom.gateway.http_server import start_http_server
        from maproom.gateway.metrics_http import create_metrics_routes
        from maproom.gateway.open_inference_rest import OpenInferenceRestApi

        settings = self.settings
        rest_api = OpenInferenceRestApi(self._channels[self.name], self._users)
        for port, routes in (
            (settings.metrics_port, create_metrics_routes(self._users, self._monitor)),
            (settings.rest_port, rest_api.create_routes()),
        ):
            if port:
                self._http_tasks.append(start_http_server(settings, port, routes))

    async def GetStatus(
        self, request: api.GetStatusRequest, context: Context
    ) -> api.GetStatusResponse:
        return await self._status_checker.get_status(request.max_age_s)

    async def GetCaller(
        self, request: api.GetCallerRequest, context: Context
    ) -> api.GetCallerResponse:
        return api.GetCallerResponse(user=current_user.get())

    async def AddUser(self, request: api.AddUserRequest, context: Context) -> api.AddUserResponse:
        return await self._accounts.add_user(request, context)

    async def StartClass(
        self, request: api.StartClassRequest, context: Context
    ) -> api.StartClassResponse:
        return api.StartClassResponse(members=await self._accounts.start_class(request, context))

    async def CreateSignInCode(
        self, request: api.CreateSignInCodeRequest, context: Context
    ) -> api.CreateSignInCodeResponse:
        code = self._sign_in_codes.create_code(get_token(context.invocation_metadata()))
        return api.CreateSignInCodeResponse(code=code, lifetime_s=CODE_LIFETIME_S)

    async def RedeemSignInCode(
        self, request: api.RedeemSignInCodeRequest, context: Context
    ) -> api.RedeemSignInCodeResponse:
        token = self._sign_in_codes.redeem_code(request.code)
        if user := self._users.find_token_user(token):  # the interceptor sees no user in this call
            self._audit_trail.add_done_event(user, "RedeemSignInCode")
        return api.RedeemSignInCodeResponse(token=token)

    async def RevokeSignInCodes(
        self, request: api.RevokeSignInCodesRequest, context: Context
    ) -> api.RevokeSignInCodesResponse:
        self._sign_in_codes.revoke_codes(get_token(context.invocation_metadata()))
        return api.RevokeSignInCodesResponse()

    async def RevokeUser(
        self, request: api.RevokeUserRequest, context: Context
    ) -> api.RevokeUserResponse:
        user = self._accounts.revoke_user(request.name)
        _log.info("user revoked", name=user.name, user=current_user.get().name)
        return api.RevokeUserResponse(user=user)

    async def SetQuota(
        self, request: api.SetQuotaRequest, context: Context
    ) -> api.SetQuotaResponse:
        user = self._users.set_quota(request.name, request.quota, request.keep)
        _log.info("quota set", name=user.name, user=current_user.get().name)
        return api.SetQuotaResponse(user=user)

    async def ListUsers(
        self, request: api.ListUsersRequest, context: Context
    ) -> api.ListUsersResponse:
        return api.ListUsersResponse(users=self._users.list_users())


if __name__ == "__main__":
    run_service(GatewayService)
